//! Runs the prologues and epilogues that `llvm-objdump` printed, to leave a wave as real calls would.

use serde_json::Value;

use crate::builder::{BIAS, Core, Stop, Wave, put};
use crate::facts::number;
use crate::support::list;

/// What a function's body leaves in a register that it has saved.
const USED: u32 = 0x0bad_0bad;

#[derive(Clone)]
pub struct Machine<'a> {
    core: &'a Core,
    pub wave: Wave,
    /// EXEC outside the parts of a prologue that change it.
    active: u64,
}

impl<'a> Machine<'a> {
    /// A wave that has run the kernel's prologue with these lanes.
    pub fn start(core: &'a Core, active: u64) -> Self {
        let mut wave = Wave { exec: active, ..Wave::at(0, Stop::Running) };
        wave.scalars.fill(USED);
        let mut machine = Self { core, wave, active };
        machine.run(core.kernel, "prologue", u64::MAX);
        machine
    }

    pub fn diverge(&mut self, active: u64) {
        (self.active, self.wave.exec) = (active, active);
    }

    /// Makes the call that returns to one of the function's `returns`.
    pub fn call_from(&mut self, function: &str, site: usize) {
        let link = self.core.object.site(function, "returns", site).pc;
        self.wave.scalars[30..32].copy_from_slice(&[link as u32, (link >> 32) as u32]);
    }

    /// The addresses of the instructions of a function's `prologue` or `epilogue`.
    pub fn addresses(&self, function: &str, part: &str) -> Vec<u64> {
        self.steps(function, part).iter().map(|step| BIAS + number(&step[0])).collect()
    }

    fn steps(&self, function: &str, part: &str) -> &'static [Value] {
        self.core.object.function(function).get(part).map_or(&[], list)
    }

    /// Runs a function's `prologue` or `epilogue`, as far as it lies before `end`.
    pub fn run(&mut self, function: &str, part: &str, end: u64) {
        for step in self.steps(function, part).iter().filter(|step| BIAS + number(&step[0]) < end) {
            let text = step[1].as_str().unwrap().replace(',', "");
            let words: Vec<_> = text.split(' ').collect();
            self.execute(words[0], &words[1..]);
        }
    }

    pub fn stopped(&self, pc: u64, stop: Stop) -> Wave {
        Wave { pc, stop, ..self.wave.clone() }
    }

    fn value(&self, operand: &str) -> u32 {
        match (operand.strip_prefix('s'), operand.strip_prefix("0x")) {
            (Some(register), _) => self.wave.scalars[register.parse::<usize>().unwrap()],
            (_, Some(hex)) => u32::from_str_radix(hex, 16).unwrap(),
            _ => operand.parse::<i32>().unwrap() as u32,
        }
    }

    fn execute(&mut self, name: &str, operands: &[&str]) {
        let index = |operand: &str| operand[1..].parse::<usize>().unwrap();
        let value = |position: usize| self.value(operands[position]);
        let result = match name.rsplit_once('_').unwrap().0.trim_end_matches("_co") {
            "s_or_saveexec" => return self.wave.exec = u64::MAX,
            "s_xor_saveexec" => return self.wave.exec = !self.wave.exec,
            "s_mov" if operands[0].starts_with("exec") => {
                return self.wave.exec = if operands[1] == "-1" { u64::MAX } else { self.active };
            }
            "s_mov" | "s_movk" => value(1),
            "s_add" => value(1).wrapping_add(value(2)),
            "s_addk" => value(0).wrapping_add(i32::from(value(1) as i16) as u32),
            "s_and" => value(1) & value(2),
            "s_andn2" | "s_and_not1" => value(1) & !value(2),
            "v_readlane" => self.wave.vectors[index(operands[1])][value(2) as usize],
            "v_writelane" => {
                let (lane, saved) = (value(2) as usize, value(1));
                self.wave.vectors[index(operands[0])][lane] = saved;
                // The register is now free for other uses.
                return self.wave.scalars[index(operands[1])] = USED;
            }
            _ => return self.move_vector(name, operands),
        };
        self.wave.scalars[index(operands[0])] = result;
    }

    fn move_vector(&mut self, name: &str, operands: &[&str]) {
        let find = |prefix: &str| operands.iter().find_map(|it| it.strip_prefix(prefix)?.parse::<usize>().ok());
        let (vector, lanes, exec) = (find("v").unwrap(), self.core.lanes(), self.wave.exec);
        let frame = find("s").map_or(0, |base| (self.wave.scalars[base] / self.core.stack_scale()) as usize);
        for lane in (0..lanes).filter(|lane| exec >> lane & 1 != 0) {
            let (wave, slot) = (&mut self.wave, (frame + find("offset:").unwrap_or(0)) * lanes + lane * 4);
            let register = &mut wave.vectors[vector][lane];
            match (find("a"), name.contains("store") || name.contains("write")) {
                (Some(other), true) => wave.accumulators[other][lane] = std::mem::replace(register, USED),
                (Some(other), false) => *register = wave.accumulators[other][lane],
                (None, true) => put(&mut wave.scratch, slot, std::mem::replace(register, USED).to_le_bytes()),
                (None, false) => {
                    let saved = wave.scratch.get(slot..slot + 4);
                    *register = saved.map_or(USED, |bytes| u32::from_le_bytes(bytes.try_into().unwrap()));
                }
            }
        }
    }
}
