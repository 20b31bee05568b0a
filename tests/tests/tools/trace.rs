//! `FALX_TRACE`, and `falx profile`.

use crate::*;
use falx_image::{Document, Image};
use libtest_mimic::Trial;
use serde_json::Value;

/// As long as the name that it replaces.
const AWKWARD_NAME: &str = "<\"\\\n&";

pub fn all() -> Vec<Trial> {
    trials![
        a_trace_has_tracks_commands_compiling_and_arrows,
        bundles_share_the_code_for_equal_constants,
        any_kernel_name_stays_text,
        a_long_trace_takes_no_more_memory,
        a_file_that_cannot_be_written_is_named,
        the_profile_sums_up_by_kernel_and_copy,
        the_profile_passes_on_the_programs_failure,
        the_page_puts_processes_on_one_clock,
        a_browser_shows_the_page,
    ]
}

fn trace(sandbox: &Sandbox, program: PathBuf, rounds: &str) -> Vec<Value> {
    on_cpu(sandbox.command(program)).env("FALX_TRACE", "a trace.json").arg(rounds).prints_ok();
    let whole: Value =
        serde_json::from_slice(&fs::read(sandbox.path("a trace.json")).unwrap()).unwrap();
    whole["traceEvents"].as_array().unwrap().clone()
}

fn named<'a>(events: &'a [Value], name: &str) -> Vec<&'a Value> {
    events.iter().filter(|event| event["name"] == name).collect()
}

fn a_trace_has_tracks_commands_compiling_and_arrows() -> Verdict {
    let sandbox = Sandbox::new();
    let events = trace(&sandbox, SLOW.path(), "3");
    let track = |slice: &Value| {
        let own =
            named(&events, "thread_name").into_iter().find(|track| track["tid"] == slice["tid"]);
        own.unwrap()["args"]["name"].as_str().unwrap().to_owned()
    };
    let counts = ["copy", "Scale", "Fold", "host task"].map(|name| named(&events, name).len());
    assert_eq!(counts, [3, 3, 3, 1]);
    assert_eq!(named(&events, "copy")[0]["args"]["bytes"], 4 << 20);
    assert!(track(named(&events, "Fold")[0]).starts_with("queue 1 ("));
    assert_eq!(track(named(&events, "JIT: Scale")[0]), "host thread 1");

    // Perfetto binds each end of an arrow to the slice around it.
    let slice_at = |end: &&Value| {
        let number = |event: &Value, key: &str| event[key].as_f64().unwrap();
        let is_around = |slice: &&Value| {
            slice["ph"] == "X"
                && slice["tid"] == end["tid"]
                && (0.0..number(slice, "dur")).contains(&(number(end, "ts") - number(slice, "ts")))
        };
        events.iter().find(is_around).unwrap()["name"].as_str().unwrap()
    };
    let ends: Vec<_> = named(&events, "dependency").iter().map(slice_at).collect();
    assert_eq!(ends, ["copy", "Scale", "Scale", "Fold"].repeat(3));

    let warm = trace(&sandbox, SLOW.path(), "1");
    assert!(!named(&warm, "cache hit: Scale").is_empty() && named(&warm, "JIT: Scale").is_empty());
    Ok(())
}

fn bundles_share_the_code_for_equal_constants() -> Verdict {
    let sandbox = Sandbox::new();
    let source = r#"#include <sycl/sycl.hpp>
        constexpr sycl::specialization_id<int> number(0);
        int main() {
          sycl::queue q;
          int *seen = sycl::malloc_shared<int>(1, q);
          for (int value : {1, 2, 1, 2, 1}) {
            auto input = sycl::get_kernel_bundle<sycl::bundle_state::input>(q.get_context());
            input.set_specialization_constant<number>(value);
            q.submit([&](sycl::handler &h) {
              h.use_kernel_bundle(sycl::build(input));
              h.single_task<class Read>([=](sycl::kernel_handler own) {
                *seen = own.get_specialization_constant<number>();
              });
            }).wait();
            if (*seen != value) return 1;
          }
          std::puts("ok");
        }"#;
    sandbox.cxx().arg(sandbox.write("a.cpp", source)).succeeds();
    let events = trace(&sandbox, sandbox.path("a.out"), "");
    let count = |category: &str| events.iter().filter(|event| event["cat"] == category).count();
    assert_eq!([count("jit"), count("cache")], [2, 0]);
    Ok(())
}

/// A copy of `slow.cpp`'s program in which `Scale` has [`AWKWARD_NAME`].
fn renamed(sandbox: &Sandbox) -> PathBuf {
    let mut program = fs::read(SLOW.path()).unwrap();
    let mut image: Image = images(&program).remove(0);
    let old = image.to_bytes();
    image.kernels[0].name = AWKWARD_NAME.into();
    let new = image.to_bytes();
    let start = program.windows(old.len()).position(|bytes| bytes == old).unwrap();
    program[start..start + old.len()].copy_from_slice(&new);
    // Another process writes it, since a test that forks meanwhile would keep it busy.
    sandbox.command("cp").arg(sandbox.write("bytes", program)).arg("renamed").succeeds();
    sandbox.command("chmod").args(["+x", "renamed"]).succeeds();
    sandbox.path("renamed")
}

fn any_kernel_name_stays_text() -> Verdict {
    let sandbox = Sandbox::new();
    let program = renamed(&sandbox);
    assert_eq!(named(&trace(&sandbox, program.clone(), "1"), AWKWARD_NAME).len(), 1);
    on_cpu(sandbox.falx()).args(["profile", "--html", "--"]).arg(program).succeeds();
    let page = fs::read_to_string(sandbox.path("falx-profile.html")).unwrap();
    assert!(page.contains("&lt;&quot;\\") && !page.contains("<\""), "{page}");
    Ok(())
}

fn a_long_trace_takes_no_more_memory() -> Verdict {
    slow()?;
    let sandbox = Sandbox::new();
    let source = r#"#include <sycl/sycl.hpp>
        #include <sys/resource.h>
        int main() {
          sycl::queue q(sycl::property::queue::in_order{});
          const auto peak_after = [&](int launches) {
            while (launches--) q.single_task([] {}).wait();
            rusage usage;
            return getrusage(RUSAGE_SELF, &usage), usage.ru_maxrss;
          };
          const long warm = peak_after(10000);
          return peak_after(100000) - warm > 1024;
        }"#;
    sandbox.cxx().arg("-O2").arg(sandbox.write("a.cpp", source)).succeeds();
    on_cpu(sandbox.command("./a.out")).env("FALX_TRACE", "t.json").succeeds();
    assert!(fs::metadata(sandbox.path("t.json")).unwrap().len() > 10 << 20);
    Ok(())
}

fn a_file_that_cannot_be_written_is_named() -> Verdict {
    let sandbox = Sandbox::new();
    sandbox
        .falx()
        .arg("ls")
        .env("FALX_TRACE", "absent/t.json")
        .fails()
        .says("FALX_TRACE names absent/t.json");
    Ok(())
}

fn the_profile_sums_up_by_kernel_and_copy() -> Verdict {
    let outcome =
        on_cpu(Sandbox::new().falx()).args(["profile", "--"]).arg(SLOW.path()).arg("7").succeeds();
    for (name, calls) in
        [("Scale", "7"), ("Fold", "7"), ("copy of 4.0 MiB", "7"), ("host task", "1")]
    {
        let row = outcome.stdout.lines().find(|row| row.ends_with(name));
        assert_eq!(
            row.and_then(|row| row.split_whitespace().nth(3)),
            Some(calls),
            "{name}: {outcome}"
        );
    }
    outcome.says("JIT runs: ");
    Ok(())
}

fn the_profile_passes_on_the_programs_failure() -> Verdict {
    let sandbox = Sandbox::new();
    let outcome = sandbox
        .falx()
        .args(["profile", "--", "sh", "-c", "exit 3"])
        .fails()
        .says("ran no commands");
    assert_eq!(outcome.status.code(), Some(3));
    sandbox.falx().args(["profile", "--", "./absent"]).fails().says("cannot run ./absent");
    Ok(())
}

fn the_page_puts_processes_on_one_clock() -> Verdict {
    let sandbox = Sandbox::new();
    let twice = ["profile", "--html", "--", "sh", "-c", "\"$0\" && \"$0\""];
    on_cpu(sandbox.falx()).args(twice).arg(SLOW.path()).succeeds();
    let page = fs::read_to_string(sandbox.path("falx-profile.html")).unwrap();
    let mut bars: Vec<(f64, &str)> = Vec::new();
    for name in ["copy", "Fold"] {
        for bar in page.split(&format!("<title>{name}")).skip(1) {
            let start =
                bar.split_once("</title>").and_then(|(_, rest)| rest.strip_prefix("<rect x=\""));
            bars.extend(start.map(|rest| (rest.split('%').next().unwrap().parse().unwrap(), name)));
        }
    }
    bars.sort_by(|a, b| a.0.total_cmp(&b.0));
    assert_eq!(Vec::from_iter(bars.iter().map(|bar| bar.1)), ["copy", "Fold", "copy", "Fold"]);
    Ok(())
}

/// The test's own script measures what the browser has laid out, in a copy of the page.
fn a_browser_shows_the_page() -> Verdict {
    const PROBE: &str = "<script>
        const shown = selector => [...document.querySelectorAll(selector)].filter(part => part.getBoundingClientRect().width > 0);
        const names = shown('#graph .node').map(node => node.querySelector('title').textContent);
        const width = () => shown('#timeline .kernel rect')[0].getBoundingClientRect().width;
        const before = width();
        zoom5.click();
        document.title = JSON.stringify([shown('tr').length, shown('#timeline .kernel rect').length, names,
            shown('#graph .arrow').length, performance.getEntriesByType('resource').length,
            getComputedStyle(shown('#timeline .copy rect')[0]).fill, Math.round(width() / before)]);
        </script>";
    slow()?;
    require_tool("chromium", "no chromium")?;
    let sandbox = Sandbox::new();
    on_cpu(sandbox.falx())
        .args(["profile", "--html", "page.html", "--"])
        .arg(SLOW.path())
        .succeeds();
    let page = sandbox
        .write("probed.html", fs::read_to_string(sandbox.path("page.html")).unwrap() + PROBE);

    let mut browser = sandbox.command("chromium");
    browser.args([
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-sync",
    ]);
    browser.args([
        "--disable-background-networking",
        "--disable-component-update",
        "--user-data-dir=profile",
    ]);
    // SAFETY: it only reads the process's own id.
    browser.args((unsafe { libc::geteuid() } == 0).then_some("--no-sandbox"));
    let expected =
        r#"<title>[5,2,["copy","Scale","Fold","host task"],2,0,"rgb(247, 189, 119)",5]</title>"#;
    browser.arg("--dump-dom").arg(page).succeeds().says(expected);
    Ok(())
}
