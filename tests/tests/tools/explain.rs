//! `falx explain`.

use crate::*;
use libtest_mimic::Trial;

pub fn all() -> Vec<Trial> {
    trials![
        remarks_stand_under_their_lines,
        without_lines_it_says_how_to_get_them,
        it_emits_each_kind_of_code,
        files_without_usable_kernels_get_clear_messages,
    ]
}

fn explain(file: PathBuf, arguments: &[&str]) -> Outcome {
    Sandbox::new().falx().arg("explain").arg(file).args(arguments).run()
}

fn remarks_stand_under_their_lines() -> Verdict {
    let outcome = explain(SLOW.path(), &["--isa", "AVX2", "--group-size", "64"]).succeeded();
    let outcome =
        outcome.says("kernel `Scale`: range<1>").says("`Fold`: nd_range<1> in groups of {64}");
    let outcome =
        outcome.says("SIMD width: 32\n  barriers: 1\n  local memory: 1 array").says("hint: ");
    let remarks = [
        ("gather", "gather:"),
        ("gather", "scatter:"),
        ("loop", "divergent loop:"),
        ("local", "local memory:"),
        ("barrier", "barrier:"),
        ("branch", "divergent branch:"),
    ];
    for (mark, remark) in remarks {
        let heading = format!("{}:", SLOW.lines(mark)[0]);
        let from_heading = outcome.stdout.lines().skip_while(|line| !line.contains(&heading));
        let mut own = from_heading.skip(1).take_while(|line| line.starts_with("    "));
        assert!(
            own.any(|line| line.trim().starts_with(remark)),
            "no {remark} under {heading} from {outcome}"
        );
    }
    let count = |remark| outcome.stdout.matches(remark).count();
    assert_eq!([count("    gather:"), count("    divergent branch:")], [1, 1], "{outcome}");
    Ok(())
}

fn without_lines_it_says_how_to_get_them() -> Verdict {
    explain(RIGHT.path(), &[])
        .succeeded()
        .says("compile with -g")
        .says("1, because it is a single task");
    Ok(())
}

fn it_emits_each_kind_of_code() -> Verdict {
    for (kind, sign) in [
        ("llvm", "define void @"),
        ("asm", "\tretq"),
        ("PTX", ".visible .entry"),
        ("spirv", "EntryPoint"),
    ] {
        let outcome =
            explain(SLOW.path(), &["--kernel", "Fold", "--emit", kind]).succeeded().says(sign);
        assert!(!outcome.stdout.contains("`Scale`"), "{outcome}");
    }
    // What is kept for gdb is nothing to other devices.
    explain(STEPPED.path(), &["--emit", "ptx"]).succeeded().says("bar.sync");
    Ok(())
}

fn files_without_usable_kernels_get_clear_messages() -> Verdict {
    let sandbox = Sandbox::new();
    let program = fs::read(SLOW.path()).unwrap();
    let mut damaged = program.clone();
    damaged[program.windows(8).position(|bytes| bytes == b"FALXIMG\0").unwrap() + 500] ^= 0xff;
    for (file, message) in [
        (prefix().join("bin/falx"), "has no kernels"),
        (sandbox.path("absent"), "No such file"),
        (sandbox.write("text", "no program"), "is no program, library or object file"),
        (sandbox.write("cut", &program[..program.len() / 2]), "it is damaged"),
        (sandbox.write("changed", damaged), "damaged"),
    ] {
        sandbox.falx().arg("explain").arg(file).fails().says(message);
    }
    sandbox
        .falx()
        .args(["explain", "--kernel", "Blur"])
        .arg(SLOW.path())
        .fails()
        .says("it has:\n  Scale\n  Fold");
    Ok(())
}
