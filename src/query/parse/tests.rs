use super::*;
use crate::value::Builtin;

/// Types start with a capital, and only `cells` has members.
struct BySpelling;

impl Meanings for BySpelling {
    fn is_variable(&self, name: &str) -> bool {
        name.len() == 1 && !self.is_type(name)
    }

    fn is_type(&self, name: &str) -> bool {
        name.starts_with(char::is_uppercase)
    }

    fn has_members(&self, operand: &Expression, _: &[Step]) -> bool {
        operand.kind == ExpressionKind::Name("cells".to_owned())
    }
}

fn expression(source: &str) -> Result<Expression> {
    let Question::Value { expression, .. } = parse(source, &BySpelling)? else { panic!("{source} asks for no value") };
    Ok(expression)
}

/// The tree, with each operator and its operands in parentheses.
fn outline(source: &str, expression: &Expression) -> String {
    let of = |inner: &Expression| outline(source, inner);
    let with_step = |operand: String, step: &Step| match &step.kind {
        StepKind::Member { name, is_arrow, call } => {
            format!("({operand} {} {name}{})", if *is_arrow { "->" } else { "." }, call.as_ref().map_or("", |_| "()"))
        }
        StepKind::Subscript(Subscript { indices: Ok(indices), .. })
        | StepKind::Parenthesized(Subscript { indices: Ok(indices), .. }) => {
            format!("({operand} at {})", indices.iter().map(of).collect::<Vec<_>>().join(" and "))
        }
        StepKind::Subscript(_) | StepKind::Parenthesized(_) => format!("({operand} at key)"),
    };
    match &expression.kind {
        ExpressionKind::Integer(_, number) => number.to_string(),
        ExpressionKind::Float(_, digits) => digits.clone(),
        ExpressionKind::NullPointer => "null".to_owned(),
        ExpressionKind::Name(name) | ExpressionKind::Register(name) => name.clone(),
        ExpressionKind::NameInFile { file, name } => format!("({name} in {file})"),
        ExpressionKind::Unary(operator, operand) => format!("({operator:?} {})", of(operand)),
        ExpressionKind::Dereference(operand) => format!("(* {})", of(operand)),
        ExpressionKind::AddressOf(operand) => format!("(& {})", of(operand)),
        ExpressionKind::Binary(_, span, both) => {
            format!("({} {} {})", of(&both[0]), &source[span.clone()], of(&both[1]))
        }
        ExpressionKind::Conditional(all) => format!("({} ? {} : {})", of(&all[0]), of(&all[1]), of(&all[2])),
        ExpressionKind::Cast(_, ty, operand) => format!("({} as {}{:?})", of(operand), ty.base, ty.derivations),
        ExpressionKind::SizeOf(subject) | ExpressionKind::AlignOf(subject) => match subject {
            Subject::Type(ty) => format!("(size of type {})", ty.base),
            Subject::Expression(operand) => format!("(size of {})", of(operand)),
        },
        ExpressionKind::Postfix { operand, steps } => steps.iter().fold(of(operand), with_step),
    }
}

fn steps(source: &str) -> Vec<Step> {
    let ExpressionKind::Postfix { steps, .. } = expression(source).unwrap().kind else {
        panic!("{source} has no steps")
    };
    steps
}

#[test]
fn each_form_has_its_tree() {
    for (source, expected) in [
        ("*a.b->c", "(* ((a . b) -> c))"),
        (" & ( *a ) . b ", "(& ((* a) . b))"),
        ("cells(2, i)%pair.0", "(((cells at 2 and i) . pair) . __0)"),
        ("a*b%c", "((a * b) % c)"),
        ("p.get()[0x10]", "((p . get()) at 16)"),
        ("m[010, ',', n[i,-1]]", "(m at 8 and 44 and (n at i and (Minus 1)))"),
        ("ages[\"a]\"].x", "((ages at key) . x)"),
        ("a[1'000]", "(a at 1000)"),
        ("::ns::size< const int >#2", "::ns::size<int const>#2"),
        ("(anonymous namespace)::größe", "(anonymous namespace)::größe"),
        ("'a.cpp'::'f()::calls'", "(f()::calls in a.cpp)"),
        ("*p@n+1<<2", "(((* p) @ (n + 1)) << 2)"),
        ("a?b:c?d:e", "(a ? b : (c ? d : e))"),
        ("a<b&&c>d", "((a < b) && (c > d))"),
        ("a<b||c>-1", "((a < b) || (c > (Minus 1)))"),
        ("x.a<p->b&&c>=1", "(((x . a) < (p -> b)) && (c >= 1))"),
        ("size<int>-1", "(size<int> - 1)"),
        ("(a)-b", "(a - b)"),
        ("(T)-b", "((Minus b) as T[])"),
        ("(a[2])*b", "((a at 2) * b)"),
        ("(long unsigned const*(*)[2][3])p", "(p as unsigned long[Pointer, Array(Some(3)), Array(Some(2)), Pointer])"),
        ("(float(a)/2)", "((a as float[]) / 2)"),
        ("static_cast<V<int>*>(p)->x", "((p as V<int>[Pointer]) -> x)"),
        ("sizeof(T)*sizeof(a)[1]", "((size of type T) * (size of (a at 1)))"),
        ("$R2.64+$v[2:3]-$x[1]", "((R2.64 + v[2:3]) - (x at 1))"),
        ("1e-3f-0x1e-.5", "((1e-3 - 30) - .5)"),
    ] {
        assert_eq!(outline(source, &expression(source).unwrap()), expected);
    }
}

#[test]
fn a_number_has_the_first_type_that_holds_it() {
    for (source, ty, number) in [
        ("2147483647", Builtin::Int, i32::MAX as u64),
        ("2147483648", Builtin::Long, 1 << 31),
        ("0x80000000", Builtin::UnsignedInt, 1 << 31),
        ("18446744073709551615", Builtin::UnsignedLong, u64::MAX),
        ("0b11uLL", Builtin::UnsignedLongLong, 3),
        ("'\\n'", Builtin::Char, 10),
        ("'\\''", Builtin::Char, 39),
        ("U'é'", Builtin::Char32, 0xe9),
    ] {
        assert_eq!(expression(source).unwrap().kind, ExpressionKind::Integer(ty, number), "{source}");
    }
}

#[test]
fn steps_and_keys_keep_their_source_text() {
    let source = "é ->next[ \"a#1\"#2 ]";
    let steps = steps(source);
    assert_eq!(steps.iter().map(|step| &source[step.span.clone()]).collect::<Vec<_>>(), ["->next", "[ \"a#1\"#2 ]"]);
    let StepKind::Subscript(Subscript { text, repeated_key: Some(key), .. }) = &steps[1].kind else { panic!() };
    assert_eq!((&source[text.clone()], &source[key.text.clone()], key.ordinal), ("\"a#1\"#2", "\"a#1\"", 2));
}

#[test]
fn an_error_points_at_what_cannot_be_read() {
    for (source, problem, span) in [
        ("a + / 1", Problem::Expected(Wanted::Operand), 4..5),
        ("a.?", Problem::Expected(Wanted::Name), 2..3),
        ("(a bc)", Problem::Expected(Wanted::Token(")")), 3..5),
        ("a b", Problem::Expected(Wanted::Operator), 2..3),
        ("", Problem::Expected(Wanted::Operand), 0..0),
        ("a->", Problem::Expected(Wanted::Name), 3..3),
        ("a[1", Problem::Unclosed, 1..2),
        ("'ab", Problem::Unclosed, 0..1),
        ("a = 1", Problem::Assignment, 2..3),
        ("1 + 09", Problem::BadNumber, 4..6),
        ("/q a", Problem::UnknownFormat, 0..2),
        ("(@texture int*)0", Problem::Expected(Wanted::Storage), 1..9),
    ] {
        assert_eq!(expression(source), Err(problem.at(&span)), "{source}");
    }
}

#[test]
fn no_input_makes_a_deep_tree() {
    const MANY: usize = 20_000;
    let check = || {
        for opening in ["*", "&", "(", "(int)", "a+", "a?a:", "sizeof "] {
            assert_eq!(*expression(&(opening.repeat(MANY) + "a")).unwrap_err().problem, Problem::TooManyOperators);
        }
        for closing in ["]", "#1]"] {
            let source = "a[".repeat(MANY) + "0" + &closing.repeat(MANY);
            assert!(outline(&source, &expression(&source).unwrap()).matches(" at ").count() <= limits::NESTING);
        }
        assert_eq!(steps(&("a".to_owned() + &"->next".repeat(MANY))).len(), MANY);
    };
    std::thread::Builder::new().stack_size(crate::parallel::STACK_SIZE).spawn(check).unwrap().join().unwrap();
}
