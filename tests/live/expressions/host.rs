//! Expressions on host cores.

use super::random::Generator;
use super::{asked, assert_same, each_of, print_command, printed};
use crate::gdb::GDB;
use crate::lab::Lab;
use crate::programs::build;
use crate::support::{assert_contains, refusal};

const EXPRESSIONS: usize = 1500;

fn asked_of_gdb(lab: &Lab, expressions: &[String]) -> Vec<String> {
    asked(lab, &format!("{GDB} program program.core"), &Vec::from_iter(expressions.iter().map(|it| print_command(it))))
}

/// The number in a value's text, whatever its type adds.
fn number(text: &str) -> &str {
    let text = text.strip_prefix("(int *) ").unwrap_or(text);
    match text.split(' ').next().unwrap() {
        "false" => "0",
        "true" => "1",
        "green" => "5",
        number => number,
    }
}

/// The text must be GDB's, unless GDB's number is not the one that the compiled expression has. Then it must be that.
/// `EXPRESSION_SEED` chooses other expressions.
fn compare_random_expressions(compiler: &str, seed: u64) {
    let seed = std::env::var("EXPRESSION_SEED").map_or(0, |seed| seed.parse::<u64>().unwrap() << 8) + seed;
    let mut generator = Generator(seed);
    // In C, GDB does not see the macro.
    let truth = if compiler.contains("++") { "(bool)" } else { "(_Bool)" };
    let questions = (0..EXPRESSIONS).map(|_| generator.question());
    let questions = Vec::from_iter(questions.map(|(format, text)| (format, text.replace("(bool)", truth))));
    let lab = build("");
    let answer = |(index, (_, expression)): (usize, &(_, String))| format!("ANSWER(answer{index}, {expression})\n");
    let answers = questions.iter().enumerate().map(answer).collect::<String>();
    lab.write("answers.h", answers);
    lab.run(&format!("{compiler} -g -w -Wno-parentheses -fwrapv -ffp-contract=off operands.c -o program"));
    let core = lab.crash("./program", "program.core");

    let with_format = |format: &str, expression: &str| format!("{format} {expression}").trim_start().to_owned();
    let expressions = Vec::from_iter(questions.iter().map(|(format, expression)| with_format(format, expression)));
    let variables =
        questions.iter().enumerate().map(|(index, (format, _))| with_format(format, &format!("answer{index}")));
    let (mut expected, compiled) = (asked_of_gdb(&lab, &expressions), asked_of_gdb(&lab, &Vec::from_iter(variables)));
    let (mut ours, mut wrong_in_gdb) = (printed(&core, &[], &expressions), 0);
    for ((gdb, ours), compiled) in expected.iter_mut().zip(&mut ours).zip(&compiled) {
        if number(gdb) != number(compiled) {
            (*gdb, *ours) = (number(compiled).to_owned(), number(ours).to_owned());
            wrong_in_gdb += 1;
        } else if ours == compiled {
            // GDB can have the right number in the wrong type.
            gdb.clone_from(compiled);
        }
    }
    println!("seed {seed}: GDB's number is not the compiler's in {wrong_in_gdb} of {EXPRESSIONS}");
    assert_same(&expressions, &expected, &ours);
    assert!(wrong_in_gdb * 8 < EXPRESSIONS, "too little was compared with GDB");
}

#[test]
fn random_expressions_in_cxx_from_gcc() {
    compare_random_expressions("g++ -x c++", 1);
}

#[test]
fn random_expressions_in_cxx_from_clang() {
    compare_random_expressions("clang++-22 -x c++", 2);
}

#[test]
fn random_expressions_in_c() {
    compare_random_expressions("clang-22", 3);
}

const CLASSES: &str = r#"
#include <cstdint>
struct Shape { int sides; char tag; virtual ~Shape() {} };
struct Named { long name; };
struct Square : Shape, Named { unsigned low : 3, high : 7; short edge; union { int whole; float part; }; Named corners[2]; };
enum Color { red, green = 5 };
union Either { int whole; double part; char bytes[3]; };
struct Packet { char kind; int flags : 3; long size; char last; void (*done)(int); Color color; Either body; };
typedef Packet Message;
extern "C" int bare_table[4];
int counter = 7;
int twice(int number) { return number * 2; }
int main() {
  Square square{};
  Message message{'k', -2, 99};
  Named* named = &square;
  Square* whole = &square;
  int negative = -8, row[3] = {1, 2, 3}, &alias = negative;
  float ratio = 1.5;
  uint8_t byte = 200;
  const char* text = "hello";
  square.name = twice(bare_table[0]);
  __builtin_trap();
}"#;

fn classes() -> Lab {
    let lab = Lab::new();
    lab.write("classes.cpp", CLASSES);
    lab.write("bare.c", "int bare_table[4] = {11, 22, 33, 44};\ndouble bare_rate = 0.5;\n");
    lab.run("gcc -c bare.c; g++ -g classes.cpp bare.o -o program");
    lab.crash("./program", "program.core");
    lab
}

#[test]
fn casts_formats_registers_and_layouts_are_gdbs() {
    let expressions = each_of(
        "(Square *)named; (Named *)whole; static_cast<Square *>(named)->edge; reinterpret_cast<char *>(row) + 1 - (char *)row
        (Named)square; (Color)5; (Color)7; (uint8_t)65; *(float *)&negative; {int}&counter; (char[4])negative; &((Packet *)0)->size
        (int (*)[3])row; (unsigned char *)text; &alias; alias + 1; *row@2; row[1]@2; *row@1+2; row[0]@1@2; text[1]@3
        sizeof(Message) + 0; sizeof row; alignof(Square); twice; &twice; &counter; !named; whole == 0; '\\n'; 1e3; 0b101
        /x negative; /x ratio; /c 65; /c byte; /t byte; /o 8; /z byte; /d byte; /u negative; /a &counter; /s text; /x message.flags
        $sp; $rbp; $rax; $eax; $ax; $al; $r8d; $fs_base; (long)$rip; $pc == $rip; *(long *)$sp; (long)$rsp % 8; (long)whole % 8
        (double)bare_rate; *(double *)&bare_rate; *(int *)&bare_table@4; ((int *)&bare_table)[2]
        whatis message; whatis Message; whatis row + 1; whatis ratio + 1l; whatis ~byte; whatis &row[1] - row; whatis $eax
        ptype/o Packet; ptype/o Either; ptype/o Square",
    );
    let lab = classes();
    assert_same(
        &expressions,
        &asked_of_gdb(&lab, &expressions),
        &printed(&lab.path("program.core"), &[], &expressions),
    );
}

/// GDB gives each of these a value that the program would not compute.
#[test]
fn where_gdb_departs_from_the_language_the_language_wins() {
    let lab = classes();
    let cases = [
        ("(bool)0.5", "true"),
        ("square.low - 1", "-1"),
        ("red - 1", "-1"),
        ("(unsigned long)1e19", "10000000000000000000"),
        ("((__int128)1 << 70) / 1024", "1152921504606846976"),
        ("dynamic_cast<Square *>((Shape *)whole) == whole", "true"),
        ("named == whole", "true"),
        ("(true ? whole : named)->name == *(long *)(true ? whole : named)", "true"),
        ("true ? -1 : 0u", "4294967295"),
    ];
    let (expressions, expected): (Vec<_>, Vec<_>) = cases.iter().map(|&(a, b)| (a.to_owned(), b.to_owned())).unzip();
    assert_same(&expressions, &expected, &printed(&lab.path("program.core"), &[], &expressions));
}

#[test]
fn the_programs_symbol_hides_the_c_librarys_static_but_not_its_own_copy() {
    let lab = Lab::new();
    lab.write(
        "bare.c",
        "extern int optind;\nint result = 77, state = 5;\nint main(void) { if (optind) __builtin_trap(); }",
    );
    lab.run("gcc -no-pie bare.c -o program");
    let (core, expressions) = (
        lab.crash("./program", "program.core"),
        each_of("(int)result; (int)state; optind; $pc > &main && $pc < &main + 64"),
    );
    assert_same(&expressions, &each_of("77; 5; 1; true"), &printed(&core, &[], &expressions));
}

#[test]
fn an_error_points_at_its_place() {
    let lab = classes();
    for (expression, message) in [
        ("row[1] + missing * 2", "at `missing` (column 10): no variable `missing`"),
        ("row[1] / (byte - 200)", "at `/` (column 8): this divides by zero"),
        ("1 + twice(2)", "at `(2)` (column 10): no function is run"),
        ("ratio % 2", "at `ratio` (column 1): this has the type `float`, and an integer is needed"),
        ("row[(1 + 2]", "column 11"),
        ("negative = 3", "a dump cannot be changed"),
        ("1 << 33", "a shift by 33 of a number of 32 bits"),
        ("(int)1e20", "does not fit `int`"),
        ("bare_rate + 1", "at `bare_rate` (column 1): no debug info gives this a type"),
        ("(Circle *)named", "Circle"),
        ("$r99", "no register `$r99`"),
        ("*(@shared int *)0", "only a GPU thread has that address space"),
    ] {
        assert_contains(&refusal(&[&"print", &lab.path("program.core"), &expression]), message);
    }
}
