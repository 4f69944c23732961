//! Offload bundles.
