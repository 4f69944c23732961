//! `run` beside a stand-in for ROCm's runtime, which copies a built dump to where that runtime would write it.

use super::run;
use crate::lab::Lab;
use crate::support::{list, testdata};

/// These tests need `core_pattern` to be `core`.
const JOB: &str = r#"
#include <stdlib.h>
int main(void) {
  system("name=$(echo \"${HSA_COREDUMP_PATTERN:-core.gpu}\" | sed s/%p/$PPID/); cp built \"$name\"");
  abort();
}
"#;

#[test]
fn a_dump_is_found_under_our_name_and_under_the_runtimes_default() {
    for command in ["./job", "env -u HSA_COREDUMP_PATTERN ./job", "env HSA_COREDUMP_PATTERN= ./job"] {
        let lab = Lab::new();
        lab.write("job.c", JOB);
        lab.run(&format!("gcc job.c -o job; zstd -dc {} >built", testdata("amd/trap.core.zst").display()));
        let (_, batch) = run(&lab, "", command);
        let is_trap = |group: &&serde_json::Value| group["example"]["crash"]["gpu"]["kernel"] == "leaf_kernel";
        assert_eq!(list(&batch["groups"]).iter().filter(is_trap).count(), 1, "{command}");
    }
}
