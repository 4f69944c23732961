//! The HTML report in Chromium.

use std::fs;

use serde_json::{Value, json};

use crate::lab::Lab;
use crate::support::{self, stdout, testdata};

const MARKUP: &str = "</script><img src=x onerror=\"document.title='run'\"> & <b>bold</b>";

/// Uses the page as a reader would, and replaces it with what it saw.
const READER: &str = r#"<script>
const one = (selector) => document.querySelector(selector);
const visible = (selector) => [...document.querySelectorAll(selector)].filter((it) => it.checkVisibility());
const verdicts = () => visible(".verdict").map((it) => it.textContent);
function enter(selector, value) {
  one(selector).value = value;
  one(selector).dispatchEvent(new Event("input", { bubbles: true }));
  return verdicts();
}
const seen = { all: verdicts(), closed: visible("tr").length, searched: enter('#search', "CHECK_VALUE solver") };
visible(".group > summary")[0].click();
seen.marked = visible("tr.here .code").map((it) => it.textContent.trim());
seen.opened = visible(".body")[0].innerText;
seen.nothing = [enter('#search', "no such text"), visible('#no-match').length];
enter('#search', "");
seen.known = enter('#status', "known");
enter('#status', "");
one('#toggle').click();
seen.bodies = visible(".body").length;
seen.injected = document.querySelectorAll("img, b").length;
seen.loaded = performance.getEntriesByType("resource").length;
seen.overflows = document.documentElement.scrollWidth > innerWidth;
seen.light = getComputedStyle(document.body).backgroundColor.match(/\d+/)[0] > 128;
document.body.textContent = "SEEN" + [...new TextEncoder().encode(JSON.stringify(seen))] + "SEEN";
</script>"#;

fn read_in_chromium(lab: &Lab, flags: &str) -> Value {
    // Chromium refuses to start as root with its sandbox.
    let dom = lab.run(&format!(
        "chromium --headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
         --disable-component-update --disable-sync --user-data-dir=$(mktemp -d -p .) \
         $([ $(id -u) != 0 ] || echo --no-sandbox) {flags} --dump-dom \"file://$PWD/driven.html\""
    ));
    let bytes: Result<Vec<u8>, _> = dom.split("SEEN").nth(1).unwrap().split(',').map(str::parse).collect();
    serde_json::from_slice(&bytes.expect("the reader's script ran to its end")).unwrap()
}

#[test]
fn groups_filter_and_open_in_light_and_dark() {
    let lab = Lab::new();
    let [solver, segv, abort] = ["solver", "segv", "abort"].map(|name| testdata(&format!("host/{name}.core.zst")));
    let mut marked_up = support::json(&[&"show", &abort]);
    marked_up["crash"]["summary"] = MARKUP.into();
    marked_up["threads"][0]["frames"][0]["function"] = MARKUP.into();
    let marked_up = lab.write("marked-up.json", marked_up.to_string());
    let (baseline, page, sources) = (lab.path("baseline.json"), lab.path("page.html"), testdata("host/src"));
    stdout(&[&"batch", &marked_up, &"--output", &baseline]);
    stdout(&[
        &"batch",
        &solver,
        &segv,
        &marked_up,
        &"--baseline",
        &baseline,
        &"--source-dir",
        &sources,
        &"--output",
        &page,
    ]);
    lab.write("driven.html", fs::read_to_string(page).unwrap().replace("</body>", &format!("{READER}</body>")));

    for (flags, light) in [("--window-size=1200,800", true), ("--window-size=500,800 --force-dark-mode", false)] {
        let seen = read_in_chromium(&lab, flags);
        assert_eq!((support::list(&seen["all"]).len(), &seen["closed"], &seen["bodies"]), (3, &json!(0), &json!(3)));
        assert_eq!(seen["searched"], json!(["check negative: Value must be non-negative!"]));
        assert_eq!(
            seen["marked"],
            json!([r#"__builtin_verbose_trap("check negative", "Value must be non-negative!");"#])
        );
        for part in ["check_value (value=-1)", "solver.cpp:29", "cuda::annotated_ptr<"] {
            support::assert_contains(seen["opened"].as_str().unwrap(), part);
        }
        assert_eq!(seen["nothing"], json!([[], 1]));
        assert_eq!(seen["known"], json!([MARKUP]));
        assert_eq!((&seen["injected"], &seen["loaded"], &seen["overflows"]), (&json!(0), &json!(0), &json!(false)));
        assert_eq!(seen["light"], light);
    }
}
