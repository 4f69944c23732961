//! A GPU block's or thread's index, in words.

/// `5`, or `(5,1,0)` where more than x counts.
pub fn position([x, y, z]: [u32; 3]) -> String {
    if y == 0 && z == 0 { x.to_string() } else { format!("({x},{y},{z})") }
}
