/** Debian's names for the two launchers, with the flags that keep all traffic on this host. */
export const launchers = {
  openmpi: [
    ...["mpirun.openmpi", "--oversubscribe", "--allow-run-as-root", "--quiet"],
    ...["--mca", "pml", "ob1", "--mca", "btl", "self,vader", "--mca", "oob_tcp_if_include", "lo"],
    ...["--mca", "mpi_yield_when_idle", "1", "--mca", "odls_base_sigkill_timeout", "0"],
  ],
  mpich: ["mpirun.mpich", "-hosts", "127.0.0.1", "-iface", "lo", "-genv", "UCX_TLS", "self,sm"],
};
