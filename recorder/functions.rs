//! Each kernel's name and the layout of its parameters, and the digest of a launch.

use core::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crate::driver::Function;
use crate::format::{Digest, Item, Kernel, NAMELESS_KERNELS, PARAMETERS};
use crate::recorder::{self, Recorder};
use crate::system::{bytes, read};

/// It changes before a handle can come to mean another function.
static GENERATION: AtomicU32 = AtomicU32::new(0);

pub fn forget_all() {
    GENERATION.fetch_add(1, Relaxed);
}

/// As the driver takes it.
pub struct Launch {
    pub function: usize,
    /// The grid's, and a block's.
    pub dimensions: [u32; 6],
    /// An array of pointers to the values.
    pub parameters: usize,
    /// A list of keys and values, which may have them in one buffer instead.
    pub extra: usize,
    pub is_cooperative: bool,
}

/// # Safety
/// The launch's pointers must be valid or null.
#[inline(always)]
pub unsafe fn with_kernel(launch: &Launch, add: impl Fn(&mut Recorder, Kernel)) {
    let key = Digest::default().with_pair(launch.function as u64, GENERATION.load(Relaxed).into());
    let add_as = |recorder: &mut Recorder, function: Item| {
        // SAFETY: as above.
        let digest = unsafe { launch.digest(recorder.store.read(&recorder.file, function)) };
        let ([x, y, z, ..], is_cooperative) = (launch.dimensions, launch.is_cooperative);
        add(recorder, Kernel { function, digest: digest.unwrap_or_default().0, grid: [x, y, z], is_cooperative });
    };
    let mut is_known = true;
    recorder::with(|recorder| match recorder.store.find(key) {
        Some(function) => add_as(recorder, function),
        None => is_known = false,
    });
    if !is_known && launch.function != 0 {
        learn(launch.function, key, &add_as);
    }
}

#[cold]
#[inline(never)]
fn learn(handle: usize, key: Digest, then: &dyn Fn(&mut Recorder, Item)) {
    let mut layout = [[0; 4]; PARAMETERS];
    let described = Function::of(handle).and_then(|(function, name)| {
        let mut count = 0;
        while count < PARAMETERS
            && let Some([offset, size]) = function.parameter(count)?
        {
            layout[count] = (offset as u32 | (size as u32) << 16).to_le_bytes();
            count += 1;
        }
        Some((name, count))
    });
    recorder::with(|recorder| {
        let (name, count) = described.unwrap_or_else(|| {
            recorder.file.raise(NAMELESS_KERNELS);
            Default::default()
        });
        let parts = [&(count as u32).to_le_bytes(), layout[..count].as_flattened(), name];
        let function = recorder.store.add_once(&mut recorder.file, &parts);
        recorder.store.remember(key, function);
        then(recorder, function);
    });
}

impl Launch {
    /// `function` is its item in the store.
    #[inline(always)]
    unsafe fn digest(&self, function: &[u8]) -> Option<Digest> {
        let (count, rest) = function.split_first_chunk()?;
        let layout = rest.as_chunks::<4>().0.get(..u32::from_le_bytes(*count) as usize)?;
        let [_, _, _, block @ ..] = self.dimensions;
        let mut digest = Digest::of_block(block);
        // SAFETY: the driver would read the same.
        unsafe {
            let buffer = if self.parameters == 0 { self.buffer() } else { None };
            for (index, place) in layout.iter().map(|place| u32::from_le_bytes(*place) as usize).enumerate() {
                let (offset, size) = (place & 0xffff, place >> 16);
                digest = digest.with_bytes(match self.parameters {
                    0 => buffer?.get(offset..offset + size)?,
                    pointers => bytes(Some(read(pointers + 8 * index)).filter(|&value| value != 0)?, size),
                });
            }
        }
        Some(digest)
    }

    unsafe fn buffer(&self) -> Option<&[u8]> {
        const BUFFER: usize = 1;
        const SIZE: usize = 2;
        // SAFETY: the list ends with a key of 0.
        unsafe {
            let keys =
                (0..).map(|index| self.extra + 16 * index).take_while(|&at| self.extra != 0 && read::<usize>(at) != 0);
            let value =
                |key| Some(read(keys.clone().find(|&at| read::<usize>(at) == key)? + 8)).filter(|&value| value != 0);
            Some(bytes(value(BUFFER)?, read(value(SIZE)?)))
        }
    }
}
