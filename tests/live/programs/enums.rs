//! Aborts with enums, slices and strings in `main`.
#![allow(dead_code)]

use std::{convert::Infallible, hint::black_box, num::NonZeroU8};

enum Job { Idle, Copy(u32, i8), Kernel { blocks: u16, name: &'static str } }
#[repr(i32)]
enum Code { Failed(u8) = -2, Large(u8) = 200 }
enum Only { One(u8) }
enum Plain { Left, Right }
struct Meters(f32);

fn main() {
    let some = Some(4u32); // expect some => Some(4)
    // expect some.0 => 4
    let none: Option<u32> = None; // expect none => None
    let idle = Job::Idle; // expect idle => Idle
    let copy = Job::Copy(7, -1); // expect copy => Copy(7, -1)
    let kernel = Job::Kernel { blocks: 3, name: "scan" }; // expect kernel => Kernel {blocks = 3, name = "scan"}
    // expect kernel.blocks => 3
    let failed = Code::Failed(1); // expect failed => Failed(1)
    let large = Code::Large(2); // expect large => Large(2)
    let only = Only::One(9); // expect only => One(9)
    let plain = Plain::Right; // expect plain => enums::Plain::Right
    let niche = NonZeroU8::new(5).map(|_| true); // expect niche => Some(true)
    let nested: Option<Option<bool>> = Some(None); // expect nested => Some(None)
    let null: Option<&u8> = None; // expect null => None
    let huge = Some(u128::MAX); // expect huge => Some(340282366920938463463374607431768211455)
    let sure: Result<u8, Infallible> = Ok(6); // expect sure => Ok(6)
    let doomed: Result<Infallible, u8> = Err(8); // expect doomed => Err(8)
    let done: Result<(), String> = Ok(()); // expect done => Ok(())
    let no_text: Option<String> = None; // expect no_text => None
    let text = Some(String::from("größe")); // expect text => Some("größe")
    let word = &"tokenizer"[..5]; // expect word => "token"
    let boxed: Box<str> = "box".into(); // expect boxed => "box"
    let ids = vec![5u32, 6, 7]; // expect ids => Vec of length 3 = {[0] = 5, [1] = 6, [2] = 7}
    let tail = &ids[1..]; // expect tail => slice of length 2 = {[0] = 6, [1] = 7}
    // expect tail[1] => 7
    let pair = (1u8, Meters(2.5)); // expect pair => (1, Meters(2.5))
    let letters = ['a', '\0']; // expect letters => {[0] = 97 'a', [1] = 0 '\000'}
    let nothing = [0u8; 0]; // expect nothing => {}
    black_box((&some, &none, &idle, &copy, &kernel, &failed, &large, &only, &plain, &niche, &nested, &null));
    black_box((&huge, &sure, &doomed, &done, &no_text, &text, &word, &boxed, &ids, &tail, &pair, &letters, &nothing));
    unsafe { black_box(8 as *mut u8).write_volatile(1) };
    black_box((&some, &none, &idle, &copy, &kernel, &failed, &large, &only, &plain, &niche, &nested, &null));
    black_box((&huge, &sure, &doomed, &done, &no_text, &text, &word, &boxed, &ids, &tail, &pair, &letters, &nothing));
}
