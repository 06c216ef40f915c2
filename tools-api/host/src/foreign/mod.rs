//! Shared libraries that speak the Kokkos Tools protocol, as [`Tool`]s.
//!
//! They are taken to be fragile. One is never unloaded, is never entered twice at once, and sees
//! strictly nested events, with one kernel open at a time.

mod adapter;
mod callbacks;
mod claim;
mod list;
mod nesting;
mod tuning;
mod variables;

use std::error::Error;
use std::ffi::{CStr, c_char};
use std::fmt;
use std::mem::ManuallyDrop;

use adapter::Adapter;
pub(crate) use adapter::call_no_more;
use callbacks::Callbacks;
pub use claim::claim_built_ins;
pub use list::Requested;

use granum_contract::Tool;

/// A tool library that is loaded and has not been called yet.
///
/// Two are equal if they are one library, whatever names they were opened by.
#[derive(Clone, Debug)]
pub struct Library {
    name: String,
    callbacks: Callbacks,
    /// For a library of Granum's built-in tools, those that it runs whether named or not.
    adds: Option<&'static str>,
}

impl Library {
    /// Loads a library for the rest of the process. A bare file name follows the system's search.
    ///
    /// # Safety
    /// This runs the library's code, and trusts that what it exports follows the protocol.
    pub unsafe fn open(name: &str) -> Result<Self, LoadError> {
        let error = |cause| LoadError {
            name: name.to_owned(),
            cause,
        };
        // SAFETY: The caller trusts the code that the library runs as it loads.
        let library = unsafe { load(name) }.map_err(|why| error(Cause::Unloadable(why)))?;
        // Its threads, and the destructors of its thread-locals, may outlive its finish.
        let library = ManuallyDrop::new(library);
        // SAFETY: The caller trusts the exports' types, and `ManuallyDrop` prevents an unload.
        let callbacks = unsafe { Callbacks::find(&library) }.ok_or(error(Cause::NoCallbacks))?;
        // SAFETY: Only `export_built_ins!` defines this symbol, and it returns a static C string.
        let adds = unsafe {
            let list = library.get::<extern "C" fn() -> *const c_char>(c"granum_v1_built_ins");
            list.ok()
                .and_then(|list| CStr::from_ptr(list()).to_str().ok())
        };
        Ok(Self {
            name: name.to_owned(),
            callbacks,
            adds,
        })
    }

    /// The library as a tool, whose [`init`](Tool::init) fails if another copy of Granum in this
    /// process has initialised it.
    pub fn into_tool(self) -> Box<dyn Tool> {
        Box::new(Adapter::new(self))
    }
}

impl PartialEq for Library {
    fn eq(&self, other: &Self) -> bool {
        self.callbacks.address == other.callbacks.address
    }
}

/// Binds every symbol now, so that a missing one is an error and not a crash later; and keeps the
/// library's symbols to itself, so that two tools cannot call into each other.
#[cfg(unix)]
unsafe fn load(name: &str) -> Result<libloading::Library, libloading::Error> {
    use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};
    // SAFETY: The caller of `Library::open` trusts the code that the library runs as it loads.
    unsafe { Library::open(Some(name), RTLD_NOW | RTLD_LOCAL) }.map(Into::into)
}

#[cfg(not(unix))]
unsafe fn load(name: &str) -> Result<libloading::Library, libloading::Error> {
    // SAFETY: The caller of `Library::open` trusts the code that the library runs as it loads.
    unsafe { libloading::Library::new(name) }
}

/// Why a library cannot be a tool.
#[derive(Debug)]
pub struct LoadError {
    name: String,
    cause: Cause,
}

#[derive(Debug)]
enum Cause {
    Unloadable(libloading::Error),
    NoCallbacks,
}

impl fmt::Display for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "cannot load the tool {:?}: ", self.name)?;
        match &self.cause {
            Cause::Unloadable(error) => {
                let why = error.source().unwrap_or(error).to_string();
                let why = why
                    .strip_prefix(&format!("{}: ", self.name))
                    .unwrap_or(&why);
                write!(
                    f,
                    "{}; give the path of a shared library that is built for this machine and \
                     linked with all that it needs",
                    why.replace(char::is_control, " ")
                )
            }
            Cause::NoCallbacks => f.write_str(
                "it exports no kokkosp_ callback; in C++ declare them extern \"C\", and in Rust \
                 use export_tool!",
            ),
        }
    }
}

impl Error for LoadError {}
