//! Whose a file is: the user's, an installed package's, or the interpreter's.

use std::path::{self, Path, PathBuf};

use super::{Python, Version};
use crate::process::{Image, ImageKind, Process};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    User,
    /// An installed package or library, or Python's standard library.
    Package,
    /// CPython's own C code.
    Interpreter,
}

/// Parts of the paths of what is installed or generated.
const INSTALLED: [&str; 4] = ["/site-packages/", "/dist-packages/", "/torchinductor_", "/.triton/cache/"];
const SYSTEM_LIBRARIES: [&str; 8] = [
    "/lib/",
    "/lib64/",
    "/usr/lib/",
    "/usr/lib64/",
    "/usr/local/lib/",
    "/usr/local/cuda",
    "/usr/local/nvidia/",
    "/opt/rocm",
];
/// These are nobody's own wherever they lie, also in a program with no Python.
const FRAMEWORKS: [&str; 6] =
    ["libtorch", "libtorch_cpu", "libtorch_cuda", "libtorch_hip", "libtorch_python", "libc10"];
/// The same for the GPU vendors' libraries, by how their names start.
const VENDOR_LIBRARIES: [&str; 11] = [
    "libcublas",
    "libcudnn",
    "libcufft",
    "libcurand",
    "libcusolver",
    "libcusparse",
    "libnccl",
    "libhipblas",
    "librocblas",
    "libMIOpen",
    "librccl",
];
/// A library by which a package is known wherever it was installed, and how many folders it lies below the packages.
const LANDMARKS: [(&str, usize, &[&str]); 3] = [
    ("libtorch_python", 3, &["torch"]),
    ("libjax_common", 2, &["jax", "jaxlib"]),
    ("_multiarray_umath", 3, &["numpy", "numpy.libs"]),
];

pub struct Ownership {
    /// From `--own`, each as it was given and as an absolute path.
    own: Vec<PathBuf>,
    runs_python: bool,
    /// The program is the interpreter, whatever its name.
    is_renamed: bool,
    packages: Vec<PathBuf>,
    /// Whether `<string>` is what the user gave to `python -c`, and not generated code.
    owns_strings: bool,
}

fn stem(name: &str) -> &str {
    name.split(['.', '-']).next().unwrap_or_default()
}

pub fn is_generated_or_installed(path: &str) -> bool {
    INSTALLED.iter().any(|part| path.contains(part))
}

pub fn is_framework(library: &str) -> bool {
    FRAMEWORKS.contains(&stem(library)) || VENDOR_LIBRARIES.iter().any(|start| library.starts_with(start))
}

/// `python3.12`, `python` or `libpython3.13t.so.1.0`.
pub(super) fn is_interpreter_file(image: &Image) -> bool {
    match image.kind {
        ImageKind::Program => {
            ["python", "python3", "platform-python3"].contains(&image.name().split('.').next().unwrap_or_default())
        }
        ImageKind::Library => image.name().starts_with("libpython3."),
        _ => false,
    }
}

/// From the name of the interpreter's file, or of an extension such as `_json.cpython-312-x86_64-linux-gnu.so`.
pub(super) fn version_in_name(name: &str) -> Option<Version> {
    let interpreter = ["python3.", "libpython3."].iter().find_map(|prefix| name.strip_prefix(prefix));
    let rest = interpreter.or_else(|| Some(name.split_once(".cpython-3")?.1))?;
    rest.split(|character: char| !character.is_ascii_digit()).next()?.parse().ok().map(Version)
}

impl Ownership {
    pub fn of(process: &Process, python: Option<&Python<'_>>) -> Self {
        // A program that embeds Python gives it no command line.
        let is_renamed = python.is_some_and(|python| {
            let holder = process.image_at(python.runtime).filter(|image| image.kind == ImageKind::Program);
            holder.is_some_and(|image| !is_interpreter_file(image))
                && python.sys("orig_argv").is_some_and(|words| python.item(words, 0).is_some())
        });
        Self::new(process, python.is_some(), is_renamed)
    }

    /// `is_renamed` says that the program is the interpreter, whatever its name.
    pub fn new(process: &Process, runs_python: bool, is_renamed: bool) -> Self {
        let given = &process.finder.paths.own;
        let own = given.iter().cloned().chain(given.iter().filter_map(|path| path::absolute(path).ok())).collect();
        let images = process.images.iter().filter(|_| runs_python);
        let packages = images.flat_map(|image| {
            let is_python = image.kind == ImageKind::Program && is_interpreter_file(image);
            // conda keeps its packages' libraries beside Python's own.
            let libraries = image.path.ancestors().nth(2).filter(|_| is_python).map(|prefix| prefix.join("lib"));
            let landmark = LANDMARKS.iter().find(|(name, ..)| *name == stem(&image.name()));
            let found = landmark.and_then(|&(_, depth, names)| Some((image.path.ancestors().nth(depth)?, names)));
            found.into_iter().flat_map(|(root, names)| names.iter().map(|name| root.join(name))).chain(libraries)
        });
        let command = process.host.as_ref().map_or("", |core| &core.command);
        let owns_strings = command.contains(" -c ") && !command.contains(" -c from multiprocessing");
        Self { own, runs_python, is_renamed, packages: packages.collect(), owns_strings }
    }

    pub fn runs_python(&self) -> bool {
        self.runs_python
    }

    /// A relative path may stand anywhere in the file's, so a package's name will do.
    pub fn is_claimed(&self, file: &Path) -> bool {
        self.own.iter().any(|own| file.ancestors().any(|folder| folder.ends_with(own)))
    }

    fn is_installed(&self, file: &Path) -> bool {
        is_generated_or_installed(&file.to_string_lossy())
            || self.packages.iter().any(|folder| file.starts_with(folder))
    }

    pub fn of_image(&self, image: &Image) -> Owner {
        let (path, name) = (image.path.to_string_lossy(), image.name());
        let is_systems =
            image.kind == ImageKind::Library && SYSTEM_LIBRARIES.iter().any(|folder| path.starts_with(folder));
        match () {
            () if image.kind == ImageKind::Gpu || self.is_claimed(&image.path) => Owner::User,
            () if image.kind == ImageKind::Library && is_framework(&name) => Owner::Package,
            () if !self.runs_python => Owner::User,
            () if image.kind == ImageKind::Program && self.is_renamed => Owner::Interpreter,
            () if is_interpreter_file(image) || path.contains("/lib-dynload/") || stem(&name) == "libffi" => {
                Owner::Interpreter
            }
            () if is_systems || self.is_installed(&image.path) => Owner::Package,
            () => Owner::User,
        }
    }

    /// For a Python file, or a header that was compiled into the user's extension.
    pub fn of_source(&self, file: &str) -> Owner {
        let path = Path::new(file);
        let is_typed = ["<stdin", "<python-input", "<ipython-input"].iter().any(|start| file.starts_with(start));
        let folders = || path.parent().into_iter().flat_map(Path::iter).filter_map(|folder| folder.to_str());
        let is_standard =
            folders().zip(folders().skip(1)).any(|(lib, next)| lib.starts_with("lib") && next.starts_with("python3"));
        // What an installer writes to start a package's program, such as `bin/pytest`.
        let is_launcher = path.extension().is_none() && path.parent().is_some_and(|folder| folder.ends_with("bin"));
        match () {
            () if self.is_claimed(path) || is_typed || file == "<string>" && self.owns_strings => Owner::User,
            () if file.starts_with('<') || is_standard || is_launcher || self.is_installed(path) => Owner::Package,
            () => Owner::User,
        }
    }
}
