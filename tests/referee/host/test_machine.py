from tests.support.bot_files import write
from upcard_referee.host.machine import free_memory, usable_cores


def test_an_ancestors_limits_count_as_under_slurm_and_cached_files_are_free(tmp_path):
    job = "sys/fs/cgroup/slurm/job_1"
    files = {
        "proc/self/cgroup": "0::/slurm/job_1/step_0\n",
        f"{job}/step_0/memory.max": "max\n",
        f"{job}/step_0/cpu.max": "max 100000\n",
        f"{job}/memory.max": "9000\n",
        f"{job}/memory.current": "5000\n",
        f"{job}/memory.stat": "anon 2000\nactive_file 1000\ninactive_file 2000\n",
        f"{job}/cpu.max": "50000 100000\n",
    }
    assert (free_memory(write(tmp_path, files)), usable_cores(tmp_path)) == (7000, 1)
    assert free_memory(write(tmp_path, {f"{job}/memory.high": "8000\n"})) == 6000


def test_the_first_version_of_cgroups_is_read_in_a_container(tmp_path):
    files = {
        "proc/self/cgroup": "4:memory:/docker/abc\n2:cpu,cpuacct:/docker/abc\n",
        "sys/fs/cgroup/memory/memory.limit_in_bytes": "9000\n",
        "sys/fs/cgroup/memory/memory.usage_in_bytes": "5000\n",
        "sys/fs/cgroup/memory/memory.stat": "total_active_file 0\ntotal_inactive_file 500\n",
        "sys/fs/cgroup/cpu/cpu.cfs_quota_us": "-1\n",
        "sys/fs/cgroup/cpu/cpu.cfs_period_us": "100000\n",
    }
    assert free_memory(write(tmp_path, files)) == 4500
    assert usable_cores(tmp_path) == usable_cores(tmp_path / "no cgroups")
