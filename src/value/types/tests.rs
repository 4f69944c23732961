use super::*;

#[test]
fn pointers_and_arrays_derive_from_each_other() {
    let row = Type::from(Builtin::Short).pointer_to().array_of(Some(3)).unwrap();
    let table = row.array_of(Some(2)).unwrap();
    assert_eq!((table.text().as_str(), table.size()), ("short *[2][3]", Some(48)));
    assert_eq!((row.pointer_to().text().as_str(), row.pointer_to().size()), ("short *(*)[3]", Some(8)));
    assert!(table.target().identity() == row.identity());
    assert_eq!(table.target().target().target().kind(), Kind::Integer);

    let unbounded = table.array_of(None).unwrap();
    assert_eq!((unbounded.text().as_str(), unbounded.size()), ("short *[][2][3]", None));
    assert!(unbounded.array_of(Some(1)).is_none());
}
