//! A table whose entries are computed on first use, once, from any thread.

use std::hash::Hash;
use std::sync::OnceLock;

use elsa::sync::FrozenMap;

pub struct Memo<K, V>(FrozenMap<K, Box<OnceLock<V>>>);

impl<K: Eq + Hash, V> Memo<K, V> {
    /// `compute` must not ask for the same key. Where damaged input could, use `get` first.
    pub fn get_or_init(&self, key: K, compute: impl FnOnce() -> V) -> &V {
        let slot = self.0.get(&key).unwrap_or_else(|| self.0.insert(key, Box::default()));
        slot.get_or_init(compute)
    }

    pub fn get(&self, key: &K) -> Option<&V> {
        self.0.get(key)?.get()
    }
}

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(FrozenMap::default())
    }
}
