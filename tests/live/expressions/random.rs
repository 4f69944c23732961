//! Random expressions over the variables of `programs/operands.c`. They are valid in C and C++, and have no undefined value under `-fwrapv`.

/// An operand binds at least as tightly as its operator, and gets parentheses only where it does not.
#[derive(Clone)]
struct Term {
    text: String,
    precedence: u8,
}

const CONDITIONAL: u8 = 1;
const UNARY: u8 = 12;
const POSTFIX: u8 = 13;

#[rustfmt::skip]
const BINARY: [&[&str]; 10] = [
    &["||"], &["&&"], &["|"], &["^"], &["&"], &["==", "!="], &["<", ">", "<=", ">="], &["<<", ">>"], &["+", "-"], &["*", "/", "%"],
];
const COMPARISONS: [&str; 6] = ["==", "!=", "<", ">", "<=", ">="];

#[rustfmt::skip]
const INTEGERS: [&str; 33] = [
    "tiny", "byte", "letter", "small", "word", "count", "negative", "natural", "wide", "huge", "longest", "flag", "color", "counter",
    "item.id", "item.low", "item.signed_bits", "chosen->id", "chosen->next->id", "(*chosen).inner.depth", "item.inner.depth",
    "7", "0", "1", "255", "0x7fffffff", "0x80000000", "3000000000", "5u", "9l", "12ull", "017", "'a'",
];
/// Each fits any integer type.
const SMALL_FLOATS: [&str; 5] = ["ratio", "item.weight", "chosen->weight", "1.5f", "100.25"];
const FLOATS: [&str; 6] = ["precise", "minute", "extended", "0.1", "2.5e3f", "1e-3"];
#[rustfmt::skip]
const INTEGER_TYPES: [&str; 12] = [
    "char", "signed char", "unsigned char", "short", "unsigned short", "int", "unsigned", "long", "unsigned long", "long long", "serial", "bool",
];
const FLOAT_TYPES: [&str; 3] = ["float", "double", "long double"];
const FORMATS: [&str; 5] = ["/x", "/o", "/t", "/z", "/u"];

fn atom(text: impl Into<String>) -> Term {
    Term { text: text.into(), precedence: POSTFIX }
}

impl Term {
    fn within(&self, precedence: u8) -> String {
        if self.precedence < precedence { format!("({})", self.text) } else { self.text.clone() }
    }

    fn with(self, operator: &str, right: Self) -> Self {
        let precedence = BINARY.iter().position(|level| level.contains(&operator)).unwrap() as u8 + 2;
        Self { text: format!("{} {operator} {}", self.within(precedence), right.within(precedence + 1)), precedence }
    }

    fn after(self, prefix: &str) -> Self {
        let operand = self.within(UNARY);
        let space = if operand.starts_with(['-', '+']) { " " } else { "" };
        Self { text: format!("{prefix}{space}{operand}"), precedence: UNARY }
    }

    fn masked(self, mask: u32) -> Self {
        self.with("&", atom(mask.to_string()))
    }

    fn index(self, index: Self) -> Self {
        atom(format!("{}[{}]", self.within(POSTFIX), index.text))
    }
}

/// A linear congruential generator, so that a seed gives the same expressions for ever.
pub struct Generator(pub u64);

impl Generator {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % bound
    }

    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.below(choices.len())]
    }

    /// A format, which may be empty, and an expression.
    pub fn question(&mut self) -> (&'static str, String) {
        let depth = 1 + self.below(4);
        match self.below(10) {
            0 => (self.pick(&FORMATS), self.cast(&INTEGER_TYPES[..11], depth).text),
            1 => ("", self.pointer(depth).text),
            2..5 => ("", self.float(depth).text),
            _ => ("", self.integer(depth).text),
        }
    }

    fn cast(&mut self, types: &[&'static str], depth: usize) -> Term {
        let ty = self.pick(types);
        self.integer(depth).after(&format!("({ty})"))
    }

    fn number(&mut self, depth: usize) -> Term {
        if self.below(3) == 0 { self.float(depth) } else { self.integer(depth) }
    }

    fn conditional(&mut self, depth: usize, branch: fn(&mut Self, usize) -> Term) -> Term {
        let (condition, then, otherwise) = (self.number(depth), branch(self, depth), branch(self, depth));
        // GCC and clang give a branch that is an unsigned bit field different types.
        let [then, otherwise] = [then, otherwise].map(|it| if it.text == "item.low" { it.after("+") } else { it });
        let text = format!("{} ? {} : {}", condition.within(CONDITIONAL + 1), then.text, otherwise.text);
        Term { text, precedence: CONDITIONAL }
    }

    fn integer(&mut self, depth: usize) -> Term {
        let Some(depth) = depth.checked_sub(1) else { return atom(self.pick(&INTEGERS)) };
        match self.below(20) {
            0..6 => self.integer(depth).with(self.pick(&["+", "-", "*", "&", "|", "^"]), self.integer(depth)),
            6 | 7 => {
                let divisor = self.integer(depth).masked(63).with("+", atom("2"));
                self.integer(depth).with(self.pick(&["/", "%"]), divisor)
            }
            8 | 9 => self.integer(depth).with(self.pick(&["<<", ">>"]), self.integer(depth).masked(31)),
            10 => self.number(depth).with(self.pick(&COMPARISONS), self.number(depth)),
            11 => self.number(depth).with(self.pick(&["&&", "||"]), self.number(depth)),
            12 => self.integer(depth).after(self.pick(&["-", "+", "~", "!"])),
            13 | 14 => self.cast(&INTEGER_TYPES, depth),
            15 => atom(self.pick(&SMALL_FLOATS)).after(&format!("({})", self.pick(&INTEGER_TYPES))),
            16 => self.conditional(depth, Self::integer),
            17 => self.pointer(depth).with(self.pick(&["-", "<", "==", ">="]), self.pointer(depth)),
            18 => match self.below(3) {
                0 => self.pointer(depth).after("*"),
                1 => self.pointer(depth).index(self.integer(depth).masked(3)),
                _ => atom("grid").index(self.integer(depth).masked(1)).index(self.integer(depth).masked(3)),
            },
            _ => {
                let measured = self.pick(&[
                    "struct item",
                    "table",
                    "item.inner",
                    "*chosen",
                    "long double",
                    "byte + byte",
                    "grid[1]",
                ]);
                Term { text: format!("sizeof({measured})"), precedence: UNARY }
            }
        }
    }

    fn float(&mut self, depth: usize) -> Term {
        let Some(depth) = depth.checked_sub(1) else { return atom(self.pick(&[&SMALL_FLOATS[..], &FLOATS].concat())) };
        match self.below(9) {
            0 | 1 => self.float(depth).with(self.pick(&["+", "-", "*"]), self.number(depth)),
            2 | 3 => self.number(depth).with(self.pick(&["+", "-", "*"]), self.float(depth)),
            4 => self.number(depth).with("/", self.float(0)),
            5 => self.float(depth).after("-"),
            6 => self.conditional(depth, Self::float),
            _ => self.number(depth).after(&format!("({})", self.pick(&FLOAT_TYPES))),
        }
    }

    /// It points into `table`, with room to spare on both sides.
    fn pointer(&mut self, depth: usize) -> Term {
        let Some(depth) = depth.checked_sub(1) else {
            return atom(self.pick(&["middle", "(table + 16)", "item.values"]));
        };
        match self.below(5) {
            0 | 1 => self.pointer(depth).with(self.pick(&["+", "-"]), self.integer(depth).masked(3)),
            2 => self.pointer(depth).index(self.integer(depth).masked(3)).after("&"),
            3 => self.pointer(depth).after("(char *)").with("+", atom("4")).after("(int *)"),
            _ => self.conditional(depth, Self::pointer),
        }
    }
}
