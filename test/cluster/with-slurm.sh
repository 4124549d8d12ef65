#!/bin/sh
# Runs a command beside a Slurm of one node, whose files go in the working directory. They share
# namespaces of their own, so the daemons reach no network and end with the command.
set -e
if [ $$ -ne 1 ]; then exec unshare --net --pid --uts --mount-proc --kill-child "$0" "$@"; fi
ip link set lo up
# Slurm resolves no address, even the loopback's, on a host that has no other.
ip address add 127.0.0.2/8 dev lo
hostname localhost

export SLURM_CONF="$PWD/slurm.conf"
cat >"$SLURM_CONF" <<CONFIGURATION
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/pgid
SlurmdParameters=config_overrides
StateSaveLocation=$PWD
SlurmdSpoolDir=$PWD
SlurmctldPidFile=$PWD/slurmctld.pid
SlurmdPidFile=$PWD/slurmd.pid
NodeName=localhost NodeAddr=127.0.0.1 CPUs=4
PartitionName=all Nodes=ALL Default=YES
CONFIGURATION
slurmctld -D >slurmctld.log 2>&1 &
slurmd -D >slurmd.log 2>&1 &
timeout 60 sh -c 'until sinfo 2>/dev/null | grep -qw idle; do sleep 0.2; done'
timeout --signal=KILL 150 "$@"
