//! gdb and perf.

use crate::*;
use libtest_mimic::Trial;

pub fn all() -> Vec<Trial> {
    trials![
        gdb_stops_in_a_kernel_steps_and_prints,
        gdb_stays_with_one_work_item_over_a_barrier,
        perf_shows_kernels_by_name,
        a_virtual_call_still_resolves_with_debug_information,
    ]
}

/// Runs `stepped.cpp` up to a marked line where a condition holds, and then gives more commands.
fn gdb(mark: &str, condition: &str, commands: &[&str]) -> Result<Outcome, &'static str> {
    debug(STEPPED.path(), &format!("{} if {condition}", STEPPED.lines(mark)[0]), commands)
}

pub fn debug(program: PathBuf, stop: &str, commands: &[&str]) -> Result<Outcome, &'static str> {
    require_tool("gdb", "no gdb")?;
    let sandbox = Sandbox::new();
    let stop = format!("break {stop}");
    let mut gdb = on_cpu(sandbox.command("gdb"));
    gdb.args(["-batch", "-nx", "-ex", &stop, "-ex", "run"]);
    gdb.args(commands.iter().flat_map(|command| ["-ex", command]));
    // gdb 13 can lose track of threads that end with the process.
    gdb.args(["-ex", "delete", "-ex", "break _exit", "-ex", "continue"]);
    Ok(gdb.arg(program).succeeds().says("\nok\n"))
}

fn gdb_stops_in_a_kernel_steps_and_prints() -> Verdict {
    let commands = ["print i", "print bias", "next", "print sum", "next", "print sum"];
    let outcome = gdb("range", "square == 25", &commands)?;
    outcome.says("= {5}").says("$2 = 100").says("sum += bias;").says("$3 = 50").says("$4 = 150");
    gdb("helper", "value == 9", &["print value", "up", "print square"])?
        .says("$1 = 9")
        .says("$2 = 9");
    gdb("return", "value == 4", &["print result"])?.says("return result;").says("$1 = 8");
    Ok(())
}

fn gdb_stays_with_one_work_item_over_a_barrier() -> Verdict {
    let commands = ["delete", "next", "next", "print rank", "print mirrored", "print item"];
    gdb("barrier", "global == 5", &commands)?
        .says("$1 = 1\n")
        .says("$2 = 172")
        .says("local_id_ = ");
    Ok(())
}

fn perf_shows_kernels_by_name() -> Verdict {
    require_tool("perf", "no perf")?;
    let sandbox = Sandbox::new();
    let record = || {
        let mut perf = on_cpu(sandbox.command("perf"));
        perf.args(["record", "--no-buildid-cache", "--no-buildid", "-e", "cpu-clock:u", "--"]);
        perf
    };
    require(record().arg("true").run().status.success(), "perf may not sample here")?;
    let shell = ["sh", "-c", "echo $$ && exec \"$0\" 20"];
    let outcome = record().args(shell).arg(SLOW.path()).prints_ok();
    let report = sandbox.command("perf").args(["report", "--stdio", "--sort", "symbol"]).run();
    fs::remove_file(format!("/tmp/perf-{}.map", outcome.stdout.lines().next().unwrap())).unwrap();
    report.succeeded().says("[.] Scale").says("[.] Fold");
    Ok(())
}

fn a_virtual_call_still_resolves_with_debug_information() -> Verdict {
    slow()?;
    let sandbox = Sandbox::new();
    let source = "#include <sycl/sycl.hpp>
        struct shape { virtual int corners() const { return 3; } };
        int main() {
          sycl::queue q;
          int *p = sycl::malloc_shared<int>(1, q);
          q.single_task([=] { shape s; const shape &any = s; *p = any.corners(); }).wait();
          return *p - 3;
        }";
    sandbox.cxx().args(["-g", "-O0"]).arg(sandbox.write("a.cpp", source)).succeeds();
    sandbox.command("./a.out").succeeds();
    Ok(())
}
