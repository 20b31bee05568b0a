//! Follows `docs/tutorial.md` as its reader would.

use falx_tests::*;
use std::{env, fs};

/// Applies a block of `-` and `+` lines to `source`.
fn patched(source: &str, diff: &str) -> String {
    let side = |sign| -> String {
        diff.split_inclusive('\n').filter_map(|line| line.strip_prefix(sign)).collect()
    };
    assert_eq!(source.matches(&side('-')).count(), 1, "this does not fit the source:\n{diff}");
    source.replace(&side('-'), &side('+'))
}

/// Checks that `output` has the lines that the page shows, in order. `…` matches anything.
fn assert_shows(output: &str, shown: &str) {
    let mut rest = output;
    for piece in shown.split(['\n', '…']) {
        let at = rest.find(piece).unwrap_or_else(|| panic!("`{piece}` is not in:\n{output}"));
        rest = &rest[at + piece.len()..];
    }
    assert_eq!(shown.is_empty(), output.is_empty(), "the page shows nothing of:\n{output}");
}

#[test]
fn each_command_of_the_tutorial_prints_what_the_page_shows() {
    let page = fs::read_to_string(repository().join("docs/tutorial.md")).unwrap();
    let folders = [prefix().join("bin")].into_iter();
    let path =
        env::join_paths(folders.chain(env::split_paths(&env::var("PATH").unwrap()))).unwrap();
    let (sandbox, mut source, mut commands) = (Sandbox::new(), String::new(), 0);

    for block in page.split("```").skip(1).step_by(2) {
        match block.split_once('\n').unwrap() {
            ("cpp", text) => source = text.to_owned(),
            ("diff", diff) => source = patched(&source, diff),
            ("console", session) => {
                sandbox.write("smooth.cpp", &source);
                for step in session.split("$ ").skip(1) {
                    let (command, shown) = step.split_once('\n').unwrap();
                    let mut shell = sandbox.command("sh");
                    shell.env("PATH", &path).env("ONEAPI_DEVICE_SELECTOR", "cpu:*");
                    let outcome = shell.args(["-c", &format!("({command}) 2>&1")]).run();
                    assert_shows(&outcome.stdout, shown);
                    commands += 1;
                }
            }
            (language, _) => assert_eq!(language, "sh", "only the install is left out"),
        }
    }
    assert_eq!(commands, page.matches("\n$ ").count());
}
