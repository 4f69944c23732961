// Panics that end the process. The argument picks one.

#[inline(never)]
fn pick(sizes: &[usize], index: usize) -> usize {
    sizes[index] // in panics::pick
}

#[inline(never)]
fn literal() {
    panic!("no device"); // in panics::literal
}

#[inline(never)]
fn parse(word: &str) -> usize {
    word.parse().unwrap() // in panics::parse
}

#[inline(never)]
fn opaque(code: usize) {
    std::panic::panic_any(code); // in panics::opaque
}

#[inline(never)]
extern "C" fn boundary(index: usize) -> usize {
    pick(&[1, 2], index) + 1
}

#[inline(never)]
fn quit() {
    std::process::abort(); // in panics::quit
}

#[inline(never)]
#[track_caller]
fn require(holds: bool) {
    assert!(holds, "not met");
}

#[inline(never)]
fn tracked(count: usize) -> usize {
    require(count == 0); // in panics::tracked
    std::hint::black_box(count)
}

#[inline(never)]
fn hooked(count: usize) {
    std::panic::set_hook(Box::new(|_| std::process::abort()));
    panic!("{count} ranks"); // in panics::hooked
}

fn main() {
    let word = std::env::args().nth(1).unwrap();
    if std::env::args().count() > 2 {
        // An earlier panic that is survived leaves its message behind.
        drop(std::panic::catch_unwind(|| pick(&[], word.len())));
    }
    match word.as_str() {
        "pick" => println!("{}", pick(&[7], word.len())),
        "literal" => literal(),
        "parse" => println!("{}", parse(&word)),
        "opaque" => opaque(word.len()),
        "boundary" => println!("{}", boundary(word.len())),
        "tracked" => println!("{}", tracked(word.len())),
        "hooked" => hooked(word.len()),
        _ => quit(),
    }
}
