//! NVIDIA dumps against NVIDIA's own tools, which need no GPU.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::dump_file::{DumpFile, LANES, MULTIPROCESSORS, RELOCATED_IMAGE, WARPS, put};
use crate::lab::{Lab, tool};
use crate::support::{self, list};

/// The inline chain, as `file:line` from the innermost on, of each loaded instruction that starts a line.
/// nvdisasm passes over a change of callers alone, as in a recursive template.
pub fn chains_by_nvdisasm(listing: &str) -> BTreeMap<u64, Vec<String>> {
    let (mut chains, mut chain, mut is_complete) = (BTreeMap::new(), Vec::new(), true);
    for line in listing.lines().map(str::trim) {
        if let Some((file, rest)) = line.strip_prefix("//## File \"").and_then(|rest| rest.split_once("\", line ")) {
            if std::mem::replace(&mut is_complete, !rest.contains("inlined at")) {
                chain.clear();
            }
            chain.push(format!("{}:{}", file.rsplit('/').next().unwrap(), rest.split(' ').next().unwrap()));
        } else if let Some((address, _)) = line.strip_prefix("/*").and_then(|rest| rest.split_once("*/")) {
            chains.insert(u64::from_str_radix(address, 16).unwrap(), std::mem::take(&mut chain));
        }
    }
    chains.retain(|_, chain| !chain.is_empty());
    chains.split_off(&(1 << 32))
}

#[test]
fn inline_chains_are_nvdisasms() {
    let (lab, mut dump) = (Lab::new(), DumpFile::read("reduce-lineinfo-light"));
    lab.write("module.cubin", &dump.all(RELOCATED_IMAGE).last().unwrap().contents);
    let mut expected =
        chains_by_nvdisasm(&lab.run(&format!("{} -gi -c module.cubin", tool("cuda/bin/nvdisasm").display())));
    // ptxas gave this line of the kernel the file of a function that it inlines, and nvdisasm repeats that.
    let misplaced = expected.values_mut().flatten().filter(|place| *place == "agent_reduce.cuh:269");
    misplaced.for_each(|place| *place = "reduce.cuh:269".to_owned());
    dump.rows(MULTIPROCESSORS).for_each(|row| put(row, 8, 4, 0));
    dump.rows(WARPS).for_each(|row| put(row, 24, 4, 0));

    // Each of the dump's 256 lanes is put at another instruction.
    let (addresses, mut compared): (Vec<_>, _) = (expected.keys().copied().collect(), 0);
    for batch in addresses.chunks(256) {
        for (lane, &address) in dump.rows(LANES).zip(batch.iter().cycle()) {
            put(lane, 0, 8, address);
            put(lane, 32, 4, 0);
        }
        let report = support::json(&[&"show", &lab.write("dump", dump.bytes())]);
        // A lane that waits is shown at the instruction before its PC.
        for thread in list(&report["threads"]).iter().filter(|thread| thread["state"] == "running") {
            let place = |frame: &Value| {
                format!("{}:{}", frame["file"].as_str().unwrap().rsplit('/').next().unwrap(), frame["line"])
            };
            let chain: Vec<_> = list(&thread["frames"]).iter().map(place).collect();
            for lane in list(&thread["ranges"])
                .iter()
                .flat_map(|range| range["first"][0].as_u64().unwrap()..=range["last"][0].as_u64().unwrap())
            {
                let address = batch[lane as usize % batch.len()];
                assert_eq!(chain, expected[&address], "at {address:#x}");
                compared += 1;
            }
        }
    }
    assert!(compared > addresses.len() * 9 / 10 && compared > 250, "{compared} of {}", addresses.len());
}
