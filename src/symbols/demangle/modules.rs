//! Takes the names of C++20 modules out of a mangled name, since `cpp_demangle` cannot read them.
//!
//! A mangled name refers to its earlier parts by their numbers, and a module's name is such a part. So the name is
//! followed through its grammar, to number the other parts anew. Expressions are not followed.

use crate::limits;

pub struct WithoutModules {
    /// The symbol up to the end of its name.
    pub name: String,
    /// With its parameters, if they could be followed too.
    pub whole: Option<String>,
}

/// `None` if the symbol names no module.
pub fn without_modules(symbol: &str) -> Option<WithoutModules> {
    let mut walk = Walk { rest: symbol, output: String::new(), parts: Vec::new(), depth: 0 };
    walk.copy("_Z")?;
    // A virtual table, a `type_info` or its name.
    if walk.copy_any(&["TV", "TI", "TS"]) { walk.ty() } else { walk.name() }?;
    let name = walk.output.clone();
    let is_whole = std::iter::from_fn(|| (!walk.rest.is_empty()).then(|| walk.ty())).all(|ty| ty.is_some());
    walk.parts.contains(&Part::Module).then_some(WithoutModules { name, whole: is_whole.then_some(walk.output) })
}

/// `geo.core`, if the symbol is that of the module's initializer.
pub fn initialized_module(symbol: &str) -> Option<String> {
    let mut walk = Walk { rest: symbol.strip_prefix("_ZGI")?, output: String::new(), parts: Vec::new(), depth: 0 };
    let mut name = String::new();
    while walk.skip("W") {
        name += if walk.skip("P") { ":" } else { "." };
        name += walk.identifier()?.trim_start_matches(|digit: char| digit.is_ascii_digit());
    }
    name.get(1..).filter(|_| walk.rest.is_empty()).map(str::to_owned)
}

/// What a later `S_`, `S0_` and so on can stand for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Part {
    Module,
    /// With its number in the output.
    Kept(usize),
}

struct Walk<'a> {
    rest: &'a str,
    output: String,
    parts: Vec<Part>,
    depth: usize,
}

impl<'a> Walk<'a> {
    fn skip(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text).map(|rest| self.rest = rest).is_some()
    }

    fn copy(&mut self, text: &str) -> Option<()> {
        self.skip(text).then(|| self.output += text)
    }

    fn copy_any(&mut self, texts: &[&str]) -> bool {
        texts.iter().any(|text| self.copy(text).is_some())
    }

    fn copy_bytes(&mut self, count: usize) -> Option<()> {
        self.copy(self.rest.get(..count)?)
    }

    fn copy_while(&mut self, wanted: fn(char) -> bool) -> Option<()> {
        self.copy_bytes(self.rest.len() - self.rest.trim_start_matches(wanted).len())
    }

    /// A number, which may be left out, and its closing `_`.
    fn copy_index(&mut self) -> Option<()> {
        self.copy_while(|digit| digit.is_ascii_digit())?;
        self.copy("_")
    }

    fn until_end(&mut self, item: fn(&mut Self) -> Option<()>) -> Option<()> {
        while self.copy("E").is_none() {
            self.nested(item)?;
        }
        Some(())
    }

    fn nested(&mut self, rule: fn(&mut Self) -> Option<()>) -> Option<()> {
        self.depth += 1;
        (self.depth < limits::NESTING).then(|| rule(self))??;
        self.depth -= 1;
        Some(())
    }

    fn keep_part(&mut self) {
        let last =
            self.parts.iter().rev().find_map(|part| if let Part::Kept(number) = part { Some(number) } else { None });
        self.parts.push(Part::Kept(last.map_or(0, |number| number + 1)));
    }

    /// A length and so many letters.
    fn identifier(&mut self) -> Option<&'a str> {
        let digits = self.rest.bytes().take_while(u8::is_ascii_digit).count();
        let (identifier, rest) = self.rest.split_at_checked(digits.checked_add(self.rest[..digits].parse().ok()?)?)?;
        self.rest = rest;
        Some(identifier)
    }

    /// The part that a reference at this point stands for, and what follows the reference.
    fn reference(&self) -> Option<(Part, &'a str)> {
        let digits = self.rest.strip_prefix('S')?;
        let rest = digits.trim_start_matches(|digit: char| digit.is_ascii_digit() || digit.is_ascii_uppercase());
        let number = match &digits[..digits.len() - rest.len()] {
            "" => 0,
            digits => usize::from_str_radix(digits, 36).ok()?.checked_add(1)?,
        };
        Some((*self.parts.get(number)?, rest.strip_prefix('_')?))
    }

    /// Copies what stands for an earlier part or for a well-known class, if that comes next.
    fn copy_substitution(&mut self) -> bool {
        let Some((Part::Kept(number), rest)) = self.reference() else {
            return self.copy_any(&["Sa", "Sb", "Ss", "Si", "So", "Sd"]);
        };
        let places = std::iter::successors(number.checked_sub(1), |left| Some(left / 36).filter(|&left| left > 0));
        let digits: Vec<_> = places.filter_map(|left| char::from_digit((left % 36) as u32, 36)).collect();
        self.output += &format!("S{}_", digits.iter().rev().collect::<String>().to_ascii_uppercase());
        self.rest = rest;
        true
    }

    fn name(&mut self) -> Option<()> {
        if self.copy("N").is_some() {
            return self.nested_name();
        }
        if self.copy("Z").is_some() {
            self.nested(Self::encoding)?;
            self.nested(Self::name)?;
            // The number of a namesake in the same function.
            return match self.rest.as_bytes() {
                [b'_', b'_', ..] => self.copy("__").and_then(|()| self.copy_index()),
                [b'_', ..] => self.copy_bytes(2),
                _ => Some(()),
            };
        }
        if !self.copy_substitution() {
            self.copy("St");
            self.unqualified_name()?;
            if self.rest.starts_with('I') {
                self.keep_part();
            }
        }
        self.any_template_arguments()
    }

    /// A function's name and parameters, and the `E` after them.
    fn encoding(&mut self) -> Option<()> {
        self.name()?;
        self.until_end(Self::ty)
    }

    fn nested_name(&mut self) -> Option<()> {
        self.copy_while(|qualifier| "rVKROH".contains(qualifier))?;
        if self.copy("St").is_none() {
            self.copy_substitution();
        }
        loop {
            match self.rest.as_bytes().first()? {
                b'I' => self.any_template_arguments(),
                b'T' => self.copy("T").and_then(|()| self.copy_index()),
                _ => self.unqualified_name(),
            }?;
            if self.copy("E").is_some() {
                return Some(());
            }
            self.keep_part();
        }
    }

    fn unqualified_name(&mut self) -> Option<()> {
        if let Some((Part::Module, rest)) = self.reference() {
            self.rest = rest;
        }
        while self.skip("W") {
            self.skip("P");
            self.identifier()?;
            self.parts.push(Part::Module);
        }
        // The marks of internal linkage, and of a friend that is mangled like a member.
        self.copy("L");
        self.skip("F");
        match self.rest.as_bytes() {
            [b'0'..=b'9', ..] => self.copy_identifier(),
            [b'U', b'l', ..] => {
                self.copy("Ul").and_then(|()| self.until_end(Self::ty)).and_then(|()| self.copy_index())
            }
            [b'U', b't', ..] => self.copy("Ut").and_then(|()| self.copy_index()),
            [b'c', b'v', ..] => self.copy("cv").and_then(|()| self.nested(Self::ty)),
            [b'l', b'i', ..] => self.copy("li").and_then(|()| self.copy_identifier()),
            // Constructors, destructors and operators.
            [b'C' | b'D', b'0'..=b'9', ..] | [b'a'..=b'z', ..] => self.copy_bytes(2),
            _ => None,
        }?;
        while self.copy("B").is_some() {
            self.copy_identifier()?;
        }
        Some(())
    }

    fn copy_identifier(&mut self) -> Option<()> {
        let identifier = self.identifier()?;
        self.output += identifier;
        Some(())
    }

    fn any_template_arguments(&mut self) -> Option<()> {
        if self.copy("I").is_some() { self.until_end(Self::template_argument) } else { Some(()) }
    }

    fn template_argument(&mut self) -> Option<()> {
        if self.copy("J").is_some() {
            self.until_end(Self::template_argument)
        } else if self.copy("L_Z").is_some() {
            self.encoding()
        } else if self.copy("L").is_some() {
            self.ty()?;
            self.copy_while(|digit| digit.is_ascii_digit() || digit.is_ascii_lowercase())?;
            self.copy("E")
        } else {
            self.ty()
        }
    }

    fn ty(&mut self) -> Option<()> {
        if self.copy_substitution() {
            if !self.rest.starts_with('I') {
                return Some(());
            }
            self.any_template_arguments()?;
            self.keep_part();
            return Some(());
        }
        match self.rest.as_bytes() {
            [b'r' | b'V' | b'K', ..] => {
                self.copy_while(|qualifier| "rVK".contains(qualifier))?;
                // A method's qualifiers and its type are one part.
                self.nested(if self.rest.starts_with('F') { Self::function_type } else { Self::ty })
            }
            // Built-in types are not numbered.
            [b'a'..=b't' | b'v'..=b'z', ..] => return self.copy_bytes(1),
            [b'D', b'n' | b'a' | b'c' | b'h' | b'i' | b's' | b'u', ..] => return self.copy_bytes(2),
            [b'D', b'F', ..] => return self.copy("DF").and_then(|()| self.copy_index()),
            [b'P' | b'R' | b'O' | b'C', ..] => self.copy_bytes(1).and_then(|()| self.nested(Self::ty)),
            [b'D', b'p', ..] => self.copy("Dp").and_then(|()| self.nested(Self::ty)),
            [b'F', ..] | [b'D', b'o', ..] => self.function_type(),
            [b'A', ..] => self.copy("A").and_then(|()| self.copy_index()).and_then(|()| self.nested(Self::ty)),
            [b'M', ..] => self.copy("M").and_then(|()| self.nested(Self::ty)).and_then(|()| self.nested(Self::ty)),
            [b'T', ..] => {
                self.copy("T")?;
                self.copy_index()?;
                if self.rest.starts_with('I') {
                    self.keep_part();
                }
                self.any_template_arguments()
            }
            [b'0'..=b'9' | b'N' | b'S' | b'W' | b'Z', ..] => self.name(),
            _ => None,
        }?;
        self.keep_part();
        Some(())
    }

    fn function_type(&mut self) -> Option<()> {
        self.copy("Do");
        self.copy("F")?;
        self.until_end(Self::ty)
    }
}
