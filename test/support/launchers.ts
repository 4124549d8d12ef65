const settings = {
  pml: "ob1",
  btl: "self,vader",
  oob_tcp_if_include: "lo",
  mpi_yield_when_idle: "1",
  odls_base_sigkill_timeout: "0",
};
const mca = Object.entries(settings).flatMap((setting) => ["--mca", ...setting]);

/** Debian's names for the two launchers, with the flags that keep all traffic on this host. */
export const launchers = {
  openmpi: ["mpirun.openmpi", "--oversubscribe", "--allow-run-as-root", "--quiet", ...mca],
  mpich: ["mpirun.mpich", "-hosts", "127.0.0.1", "-iface", "lo", "-genv", "UCX_TLS", "self,sm"],
};

/** The folders of version 5 of each, as conda installs them. */
export const newerMpis = {
  openmpi: process.env.MANYCORE_TEST_OPENMPI5,
  mpich: process.env.MANYCORE_TEST_MPICH5,
};
