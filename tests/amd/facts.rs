//! The code objects in `testdata/amd`, and what LLVM's tools say of them.

use std::fs;
use std::sync::LazyLock;

use serde_json::Value;

use crate::builder::BIAS;
use crate::support::{list, testdata};

pub const TARGETS: [&str; 10] =
    ["gfx900", "gfx908", "gfx90a", "gfx942", "gfx950", "gfx1010", "gfx1030", "gfx1100", "gfx1200", "gfx1250"];

pub const VERBOSE_FRAMES: [&str; 4] =
    ["__clang_trap_msg$check verbose$This is verbose trap!:6", "inner_check:6", "outer_check:10", "verbose_kernel:15"];

static FACTS: LazyLock<Value> =
    LazyLock::new(|| serde_json::from_slice(&fs::read(testdata("amd/facts.json")).unwrap()).unwrap());

/// One code object.
#[derive(Clone, Copy, Debug)]
pub struct Object {
    pub program: &'static str,
    pub target: &'static str,
    pub level: &'static str,
}

pub fn object(program: &'static str, target: &'static str, level: &'static str) -> Object {
    Object { program, target, level }
}

pub fn every_build(program: &'static str) -> impl Iterator<Item = Object> {
    TARGETS.into_iter().flat_map(move |target| ["O0", "O2"].map(|level| object(program, target, level)))
}

pub fn unpacked(path: &str) -> Vec<u8> {
    zstd::decode_all(fs::File::open(testdata(path)).unwrap()).unwrap()
}

impl Object {
    fn name(self) -> String {
        format!("{}-{}-{}", self.program, self.target, self.level)
    }

    pub fn bytes(self) -> Vec<u8> {
        unpacked(&format!("amd/objects/{}.co.zst", self.name()))
    }

    pub fn function(self, name: &str) -> &'static Value {
        &FACTS[self.name()][name]
    }

    /// Where a symbol is loaded.
    pub fn address(self, name: &str) -> u64 {
        BIAS + number(&self.function(name)["address"])
    }

    pub fn site(self, function: &str, kind: &str, index: usize) -> Site {
        let facts = &self.function(function)[kind][index];
        Site { pc: BIAS + number(&facts["pc"]), facts }
    }

    pub fn trap(self, function: &str) -> Site {
        self.site(function, "traps", 0)
    }
}

pub struct Site {
    pub pc: u64,
    facts: &'static Value,
}

impl Site {
    /// As `support::frames` gives them. The line table has 0 at a trap, whose line is that of its call.
    pub fn frames(&self) -> Vec<String> {
        let frames = list(&self.facts["frames"]);
        let line = |index: usize| frames[index..].iter().map(|frame| number(&frame[1])).find(|&line| line != 0);
        let text = |index: usize| {
            format!(
                "{}:{}",
                frames[index][0].as_str().unwrap(),
                line(index).map_or("?".into(), |line| line.to_string())
            )
        };
        (0..frames.len()).map(text).collect()
    }

    pub fn variable(&self, name: &str) -> &'static Value {
        &self.facts["variables"][name]
    }
}

#[track_caller]
pub fn number(value: &Value) -> u64 {
    value.as_u64().unwrap_or_else(|| panic!("not a number: {value}"))
}
