//! Real GPU dumps, each beside the core of a real program that waits in a stand-in for the CUDA runtime.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::dump_file::{CONTEXTS, DumpFile, LANES, MULTIPROCESSORS, WARPS, number, put};
use crate::lab::{Lab, tool};
use crate::support::{self, assert_contains, assert_fits_screen, blamed, list, repository, stdout};

fn lab_with_runtime() -> Lab {
    let lab = Lab::new();
    let source = repository("tests/live/programs/waiting_runtime.c");
    lab.run(&format!("gcc -shared -fPIC -w {} -o libcudart.so.13", source.display()));
    lab
}

/// Writes the dump as if the process of that core had made it.
fn beside(lab: &Lab, core: &Path, mut dump: DumpFile) -> PathBuf {
    let pid = support::json(&[&"show", &core])["process"]["pid"].as_u64().unwrap();
    dump.rows(CONTEXTS).for_each(|context| put(context, 36, 4, pid));
    lab.write("gpu.nvcudmp", dump.bytes())
}

/// The fault of `reduce.cu`, moved out of its functor to the first instruction of CUB's kernel.
fn fault_in_cub() -> DumpFile {
    let mut dump = DumpFile::read("reduce-lineinfo-light");
    let frame = blamed(&dump.show())["frames"][0].clone();
    let [pc, offset] = ["pc", "offset"].map(|key| u64::from_str_radix(&frame[key].as_str().unwrap()[2..], 16).unwrap());
    for kind in [MULTIPROCESSORS, WARPS] {
        let words = dump.rows(kind).flat_map(|row| row.chunks_exact_mut(8));
        words.filter(|word| number(word, 0, 8) == pc).for_each(|word| put(word, 0, 8, pc - offset));
    }
    dump.rows(LANES).for_each(|lane| put(lane, 0, 8, pc - offset));
    dump
}

#[test]
fn a_kernel_of_cub_is_placed_at_the_call_of_thrust_that_still_waits_for_it() {
    let (lab, source) = (lab_with_runtime(), repository("tests/live/programs/algorithms.cu"));
    let nvcc = tool("cuda/bin/nvcc");
    lab.run(&format!("{} -ccbin g++ -arch=compute_90 -code=compute_90 -O3 -g -c {}", nvcc.display(), source.display()));
    lab.run("g++ algorithms.o libcudart.so.13 -Wl,-rpath,$PWD -o algorithms");
    let alone = fault_in_cub().show()["crash"].take();
    assert_eq!(alone["location"]["library_kernel"]["algorithm"], "cub::DeviceReduce");
    let show = |command: &str| {
        let core = lab.crash(command, "host.core");
        let dump = beside(&lab, &core, fault_in_cub());
        let report = support::json(&[&"show", &core, &dump]);
        assert_eq!(
            (list(&report["crash"]["host_threads"]).len(), &report["crash"]["signature"]),
            (1, &alone["signature"])
        );
        (report["crash"]["location"].clone(), stdout(&[&"show", &core, &dump]))
    };

    let line =
        1 + fs::read_to_string(&source).unwrap().lines().position(|line| line.ends_with("// the same call")).unwrap();
    let (place, text) = show("./algorithms lookup");
    assert_eq!((&place["function"], &place["line"]), (&json!("main"), &json!(line)), "{text}");
    assert_contains(&text, &format!("  in main at algorithms.cu:{line}, in its call of thrust::reduce (inferred)\n"));
    assert_contains(&text, &format!("  > {line} |   if (is(\"lookup\"))"));
    assert_fits_screen(&text);
    let unrelated = lab.write("other.nvcudmp", fault_in_cub().bytes());
    assert_eq!(support::json(&[&"show", &lab.path("host.core"), &unrelated])["crash"]["location"], alone["location"]);

    // Other types, another algorithm, and calls that do not wait for their kernels.
    for later in [
        "./algorithms doubles",
        "./algorithms transform",
        "./algorithms nosync",
        "env BLOCK_AT_LAUNCH=1 ./algorithms cub",
    ] {
        let (place, text) = show(later);
        assert_eq!(place, alone["location"], "{later}");
        assert_contains(&text, "  in cub::DeviceReduce (behind thrust::reduce and");
        assert_contains(&text, "which is the library's line\n");
    }
}

#[test]
fn a_python_jobs_gpu_fault_fits_one_screen() {
    const JOB: &str = r#"
import ctypes, torch
class Layer(torch.nn.Module):
    def forward(self, x):
        return x.apply_(lambda _: ctypes.CDLL("./libcudart.so.13").cudaDeviceSynchronize())
def step():
    torch.nn.Sequential(Layer())(torch.ones(1))
step()
"#;
    let lab = lab_with_runtime();
    lab.write("job.py", JOB);
    let (cudacore, python) = (env!("CARGO_BIN_EXE_cudacore"), tool("torch/bin/python"));
    let batch = lab.run(&format!("{cudacore} run -o run.json -- {} job.py || cat run.json", python.display()));
    let core = lab.path(serde_json::from_str::<Value>(&batch).unwrap()["groups"][0]["dumps"][0].as_str().unwrap());
    let dump = beside(&lab, &core, DumpFile::read("assert-col-lineinfo-light"));
    let text = stdout(&[&"show", &core, &dump]);
    assert_fits_screen(&text);
    for part in
        ["in check_cell at asserts.cu:8\n", "Layer.forward at job.py:5\n", "step at job.py:7\n", " frames in torch"]
    {
        assert_contains(&text, part);
    }
    assert!(!text.contains("warning: ") && !text.contains("PyEval") && !text.contains("pthread"), "{text}");
}
