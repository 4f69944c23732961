//! Others than the driver may use its functions' names.

use super::{LINKED, built, compile, record, same_output};
use crate::lab::Lab;

fn library(lab: &Lab, name: &str, flags: &str) {
    compile(lab, &format!("namesakes.c -shared -fPIC {flags} -o {name}.so"));
}

#[test]
fn each_library_gets_the_symbol_that_it_would_without_the_recorder() {
    for linking in ["-Wl,-z,lazy", "-Wl,-z,now,-z,relro"] {
        let lab = built();
        compile(&lab, "namesakes.c -o open");
        for (name, flags) in [
            ("variable", "-DVARIABLE".to_owned()),
            ("private_variable", "-DVARIABLE -Wl,-Bsymbolic".to_owned()),
            ("one", "-DSTUB=1".to_owned()),
            ("two", "-DSTUB=2".to_owned()),
            ("linked", format!("-DLINKED {LINKED}")),
            ("weak", "-DWEAK".to_owned()),
            ("forwarder", "-DFORWARDER".to_owned()),
            ("probe", "-DPROBE".to_owned()),
        ] {
            library(&lab, name, &format!("{flags} {linking}"));
        }
        for (names, results) in [
            ("variable linked", "0 0 "),
            ("linked variable", "0 0 "),
            ("private_variable linked", "0 0 "),
            ("one two linked", "1 2 0 "),
            ("linked two", "0 2 "),
            ("weak", "100 "),
            ("forwarder", "0 "),
            ("probe", "100 "),
        ] {
            let paths = Vec::from_iter(names.split(' ').map(|name| format!("./{name}.so"))).join(" ");
            let printed = same_output(&lab, "", &format!("./open lazy {paths}; ./open now {paths}"));
            assert_eq!(printed, results.repeat(2), "{names}, {linking}");
        }
    }
}

#[test]
fn a_program_may_share_a_librarys_variable() {
    let lab = built();
    library(&lab, "variable", "-DVARIABLE");
    for flags in ["-fno-PIE -no-pie", "-fPIC -pie"] {
        compile(&lab, &format!("namesakes.c -DCOPY {flags} ./variable.so -o copy"));
        assert_eq!(same_output(&lab, "", "./copy"), "0 0 1 ", "{flags}");
    }
}

#[test]
fn a_launch_is_recorded_once_through_a_library_that_passes_it_on() {
    let lab = built();
    library(&lab, "shim", "-DSHIM");
    record(&lab, "LD_PRELOAD=$LD_PRELOAD:./shim.so ./launches plain").assert_launch("launches.c", "plain");
}
