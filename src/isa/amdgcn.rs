pub fn space(_number: u64) -> Option<crate::address::Space> {
    None
}
