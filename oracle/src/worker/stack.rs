//! Records the stack of a crash, a hang or a leak. All of it may run in a signal handler.

use std::ffi::c_int;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::image::Image;
use super::shared::{MAX_FRAMES, Shared};
use crate::bindings as c;
use crate::wire::IN_UTILITIES;

/// The frames that all samples of the current request share, outermost first.
static FRAMES: [AtomicUsize; MAX_FRAMES] = [const { AtomicUsize::new(0) }; MAX_FRAMES];
static COUNT: AtomicUsize = AtomicUsize::new(0);

pub fn forget_samples() {
    COUNT.store(0, Relaxed);
}

/// Looks at the stack now. After several samples of a hang, the innermost frame that is left
/// is the function with the endless loop.
pub fn sample() {
    let mut frames = [std::ptr::null_mut(); MAX_FRAMES];
    // SAFETY: the array has the room that it is said to have.
    let count = unsafe { libc::backtrace(frames.as_mut_ptr(), MAX_FRAMES as c_int) } as usize;
    let outermost_first = || frames[..count].iter().rev().map(|frame| frame.addr());
    let before = COUNT.load(Relaxed);
    // Samples are lined up by their outermost frames, which a stack of `MAX_FRAMES` may have lost.
    // If this sample or the stored one is that deep, start again from this one.
    if before == 0 || before == MAX_FRAMES || count == MAX_FRAMES {
        FRAMES.iter().zip(outermost_first()).for_each(|(slot, at)| slot.store(at, Relaxed));
        return COUNT.store(count, Relaxed);
    }
    let same =
        FRAMES.iter().zip(outermost_first()).take_while(|(old, at)| old.load(Relaxed) == *at);
    // The first frame that differs is another place in the same function.
    COUNT.store(before.min(same.count() + 1), Relaxed);
}

/// The libraries whose frames go into an answer.
#[derive(Clone, Copy)]
pub struct Libraries {
    pub classad: Image,
    pub utilities: Option<Image>,
}

impl Libraries {
    fn record(self, shared: &Shared, addresses: impl Iterator<Item = usize>) {
        for address in addresses {
            if self.classad.contains(address) {
                shared.stack.push((address - self.classad.base) as u32);
            } else if let Some(image) = self.utilities.filter(|image| image.contains(address)) {
                shared.stack.push((address - image.base) as u32 | IN_UTILITIES);
            }
        }
    }

    /// Puts what the samples share into the answer, innermost first.
    pub fn record_samples(self, shared: &Shared) {
        let frames = FRAMES[..COUNT.load(Relaxed)].iter().rev();
        self.record(shared, frames.map(|frame| frame.load(Relaxed)));
    }

    pub fn record_trail(self, shared: &Shared, trail: &c::shim_trail) {
        self.record(shared, trail.frames.iter().take(trail.count).map(|frame| frame.addr()));
    }
}
