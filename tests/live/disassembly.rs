//! `show --disassemble` against objdump and nvdisasm.

use std::collections::HashMap;
use std::path::Path;

use serde_json::Value;

use crate::aarch64::{self, SYSROOT};
use crate::lab::{Lab, tool};
use crate::programs::show;
use crate::support::{assert_contains, list, refusal, stdout, testdata};

const STORE: &str = r#"
#include <string.h>
char secret[32] = "correct-horse-battery-staple";
__attribute__((noinline)) void store(long* table, long index, long value) {
  table[index] = value;
}
int main(int count, char** words) {
  long value = 0x1122334455;
  if (count > 1) memcpy(&value, secret, 8);
  store((long*)0x1000, 3, value);
}"#;

fn built(compiler: &str) -> Lab {
    let lab = Lab::new();
    lab.write("store.c", STORE);
    lab.run(&format!("{compiler} -O1 -fno-ipa-cp store.c -o store"));
    lab
}

fn marked(report: &Value) -> &Value {
    list(&report["disassembly"]["instructions"]).iter().find(|it| !it["mark"].is_null()).unwrap()
}

fn operands(instruction: &Value) -> String {
    let operand = |it: &Value| format!("{}={}", it["name"].as_str().unwrap(), it["value"].as_str().unwrap());
    Vec::from_iter(list(&instruction["operands"]).iter().map(operand)).join(" ")
}

fn without_spaces(text: &str) -> String {
    text.split_whitespace().collect()
}

/// The text of each instruction by its address, without the symbols and comments after it.
fn by_objdump(lab: &Lab, objdump: &str) -> HashMap<String, String> {
    let instruction = |line: &str| {
        let (address, text) = line.trim().split_once(":\t")?;
        Some((format!("0x{address}"), without_spaces(text.split(['<', '/']).next()?.split(" # ").next()?)))
    };
    lab.run(&format!("{objdump} -d --no-show-raw-insn store")).lines().filter_map(instruction).collect()
}

/// objdump gives a target as it was linked, so only the name of such an instruction is compared.
#[track_caller]
fn assert_is_objdumps(report: &Value, expected: &HashMap<String, String>) {
    for instruction in list(&report["disassembly"]["instructions"]) {
        let (text, theirs) =
            (instruction["text"].as_str().unwrap(), &expected[instruction["offset"].as_str().unwrap()]);
        let name = text.split(' ').next().unwrap();
        let is_same = if text.contains('<') || name == "adrp" {
            theirs.starts_with(name)
        } else {
            without_spaces(text) == *theirs
        };
        assert!(is_same, "`{text}` is `{theirs}` to objdump");
    }
}

#[test]
fn x86_64_is_objdumps_with_lines_and_operands() {
    let lab = built("gcc -g");
    let (core, expected) = (lab.crash("./store", "store.core"), by_objdump(&lab, "objdump"));
    let report = show(&core, &[&"--disassemble"]);
    assert_is_objdumps(&report, &expected);
    assert_eq!([&marked(&report)["mark"], &marked(&report)["source"]], ["faulted", "table[index] = value;"]);
    assert_eq!(operands(marked(&report)), "rdi=0x1000 rsi=0x3 rdx=0x1122334455 address=0x1018");
    assert_eq!(report["crash"]["instruction"], Value::Null);

    let caller = show(&core, &[&"--disassemble", &"--frame", &"1"]);
    assert_is_objdumps(&caller, &expected);
    assert!(list(&caller["disassembly"]["instructions"]).len() > 5);
    assert_eq!(marked(&caller)["mark"], "entered");
    assert!(marked(&caller)["text"].as_str().unwrap().ends_with(" <store>"));
    assert_contains(&refusal(&[&"show", &core, &"--save-code", &lab.path("code")]), "no GPU code");
}

#[test]
fn x86_64_has_objdumps_forms_of_address() {
    let lab = Lab::new();
    let forms = ["(%rax)", "0x8(%rbp)", "(%rax,%rbx,1)", "-0x4(,%rbx,4)", "0x10(%rip)", "%fs:0x28", "(%r12)"];
    let loads = forms.map(|form| format!("mov {form},%rdx; ")).concat();
    lab.write("store.c", format!("int main(void) {{ __asm__(\"jmp 1f; {loads}1: ud2\"); }}"));
    lab.run("gcc -g store.c -o store");
    let text = stdout(&[&"show", &lab.crash("./store", "store.core"), &"--disassemble"]);
    forms.iter().for_each(|form| assert_contains(&text, &format!("mov    {form},%rdx")));
}

#[test]
fn aarch64_is_objdumps_with_lines_and_operands() {
    let lab = built("aarch64-linux-gnu-gcc -g");
    let report = show(&aarch64::crash(&lab, "./store"), &[&"--sysroot", &SYSROOT, &"--disassemble"]);
    assert_is_objdumps(&report, &by_objdump(&lab, "aarch64-linux-gnu-objdump"));
    assert_eq!([&marked(&report)["mark"], &marked(&report)["source"]], ["faulted", "table[index] = value;"]);
    assert_eq!(operands(marked(&report)), "x2=0x1122334455 x0=0x1000 x1=0x3");
}

#[test]
fn with_no_lines_the_report_has_the_instruction_but_not_its_data() {
    let lab = built("gcc");
    let core = lab.crash("./store secret", "store.core");
    assert_eq!(operands(&show(&core, &[])["crash"]["instruction"]), "rdi=0x1000 rsi=0x3 address=0x1018");
    assert_contains(&stdout(&[&"show", &core]), "\n  > mov    %rdx,(%rdi,%rsi,8)\n");
}

fn assert_is_nvdisasms(lab: &Lab, dump: &Path) -> usize {
    let saved = lab.path("code.cubin");
    let report = show(dump, &[&"--disassemble", &"--save-code", &saved]);
    let listing = lab.run(&format!("{} -c code.cubin; rm code.cubin", tool("cuda/bin/nvdisasm").display()));
    let line = |address: &Value| {
        let start = format!("/*{}*/", &address.as_str().unwrap()[2..]);
        without_spaces(listing.split_once(&start).unwrap().1.split_once(';').unwrap().0)
    };
    let fault = list(&report["disassembly"]["instructions"]).iter().find(|it| it["mark"] == "faulted").unwrap();
    assert_eq!(report["disassembly"]["tool_address"], fault["address"]);
    let decoded =
        Vec::from_iter(list(&report["disassembly"]["instructions"]).iter().filter(|it| it["decoded"] == true));
    for instruction in &decoded {
        let (text, theirs) = (without_spaces(instruction["text"].as_str().unwrap()), line(&instruction["address"]));
        // It writes a label where we write an offset.
        let is_same = theirs.split_once('`').map_or(text == theirs, |(start, _)| text.starts_with(start));
        assert!(is_same, "`{text}` is `{theirs}` to nvdisasm in {}", dump.display());
    }
    decoded.len()
}

#[test]
fn the_saved_code_object_shows_the_same_instructions_in_nvdisasm() {
    let names = ["illegal-lineinfo", "returned-G", "buffers-lineinfo", "async-lineinfo-light", "atom-lineinfo-light"];
    let lab = Lab::new();
    let compared = names.map(|name| assert_is_nvdisasms(&lab, &testdata(&format!("nvidia/{name}.nvcudmp.zst"))));
    assert!(compared.iter().all(|&count| count >= 12), "{compared:?}");
}
