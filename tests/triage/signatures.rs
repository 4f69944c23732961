//! Signatures of real dumps. The right groups come from `testdata/nvidia/README.md`.

use serde_json::Value;

use crate::support::{json, list, testdata};

#[test]
fn gpu_dumps_group_by_bug_whatever_the_build() {
    let batch = json(&[&"batch", &testdata("nvidia")]);
    let name = |dump: &Value| dump.as_str().unwrap().rsplit('/').next().unwrap().replace(".nvcudmp.zst", "");
    let shared = list(&batch["groups"]).iter().filter(|group| group["count"] != 1);
    let mut shared: Vec<_> = shared.map(|it| Vec::from_iter(list(&it["dumps"]).iter().map(name)).join(" ")).collect();
    shared.sort();
    assert_eq!(
        shared,
        [
            "assert-G assert-lineinfo-light",
            "assert-callee-G-light assert-callee-lineinfo-light assert-callee-rdc-light",
            "assert-col-lineinfo-light assert-col-lineinfo",
            "assert-id-lineinfo-light assert-id-lineinfo",
            "below-lineinfo-light below-zeros-lineinfo-light index-lineinfo-light",
            "buffers-G buffers-lineinfo",
            // Two programs have a kernel named `strided`.
            "bulk-overflow-lineinfo-light most-lineinfo-light",
            "bulk-store-lineinfo-light tensor-add-lineinfo-light tensor-store-lineinfo-light",
            // Two bad addresses in one function.
            "cluster-range-lineinfo-light cluster-rank-lineinfo-light",
            "freed-lineinfo-light host-heap-lineinfo-light core.zst gpu",
            "hang-G hang-lineinfo",
            // Two programs have a kernel named `lookup`.
            "high-half-lineinfo-light table-before-G-light table-beyond-lineinfo-light",
            "illegal-G illegal-lineinfo",
            "long-lineinfo-light negative-lineinfo-light overflow-signed-G-light overflow-signed-lineinfo-light overflow-unsigned-lineinfo-light",
            "member-index-G-light member-pointer-G-light",
            "negative-bin-G negative-bin-lineinfo-light",
            // And two have one named `scatter`.
            "null-G-light null-lineinfo-light scatter-lineinfo-light",
            // And `shuffled`.
            "offset-lineinfo-light shuffle-G",
            // Three exceptions, and a copy of the function that is named `_Z3recPKfPKli$9`.
            "recursive-G-light recursive-lineinfo-light recursive-rdc-light",
            "returned-G returned-lineinfo-light",
            "stack-G stack-lineinfo-light",
            "table-farthest-G-light table-half-lineinfo-light",
            "tensor-first-lineinfo-light tensor-second-lineinfo-light",
            "tensor-memory-lineinfo-light tensor-memory-lineinfo tensor-rows-G-light tensor-rows-lineinfo-light",
            "tensor-ring-last-lineinfo-light tensor-ring-lineinfo-light",
            "types-G-light types-G",
            "wait-bytes-G-shared wait-bytes-lineinfo-light wait-bytes-lineinfo-shared wait-phase-lineinfo-shared wait-quit-lineinfo-shared",
            "wait-joined-lineinfo-light wait-named-lineinfo-light",
        ]
    );
}

/// Users' baselines hold these. If one must change, so must the recipe's version.
#[test]
fn signatures_of_version_1_never_change() {
    for (dump, signature) in [
        ("host/solver.core", "v1-78a1bdcd5fb6"),
        ("host/assert.core", "v1-c01e36ff1b4c"),
        ("host/abort.core", "v1-161fce878c04"),
        ("host/segv.core", "v1-143c37403e5f"),
        ("nvidia/illegal-G.nvcudmp", "v1-fb187a88e697"),
        ("nvidia/assert-G.nvcudmp", "v1-e1ede7f41dd4"),
        ("nvidia/trap-lineinfo.nvcudmp", "v1-bb7d8a255eb2"),
        ("nvidia/stack-G.nvcudmp", "v1-65b2e24c83ff"),
        ("nvidia/hang-G.nvcudmp", "v1-738f5e9d6d1b"),
    ] {
        assert_eq!(json(&[&"show", &testdata(&format!("{dump}.zst"))])["crash"]["signature"], signature, "{dump}");
    }
}
