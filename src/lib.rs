//! Offline crash inspector for GPU programs.
