//! The symbols of what Fortran modules and procedures contain.

/// gfortran's `__grid_MOD_relax` and flang's `_QMgridPrelax` become `grid::relax`.
pub fn demangled(symbol: &str) -> Option<String> {
    let is_name = |name: &str| {
        name.starts_with(|first: char| first.is_ascii_lowercase())
            && !name.contains(|letter: char| letter.is_ascii_uppercase())
    };
    let names: Vec<_> = match symbol.strip_prefix("_Q") {
        // Each name follows a letter for its sort: module, submodule, host, procedure or variable.
        Some(rest) if rest.starts_with(['M', 'F', 'P']) => {
            rest.split(['M', 'S', 'F', 'P', 'E']).filter(|name| !name.is_empty()).collect()
        }
        _ => <[_; 2]>::from(symbol.strip_prefix("__")?.split_once("_MOD_")?).into(),
    };
    (!names.is_empty() && names.iter().copied().all(is_name)).then(|| names.join("::"))
}
