//! What nvcc builds for, and which of the toolkit's libraries an object is linked with.

use crate::build::symbols::Symbols;
use crate::build::toolkit::libraries::CudaLibrary;
use crate::build::toolkit::{Installer, Toolkit, pinned};
use crate::error::{Error, Result};
use crate::gpu::CudaVersion;

/// The toolkit that builds CUDA code, and what it builds for.
#[derive(Clone, Copy)]
pub struct CudaSetup<'a> {
    /// The toolkit whose nvcc is run.
    pub toolkit: &'a Toolkit,
    /// What adds a missing library to the toolkit, if that is the pinned one.
    pub installer: Installer<'a>,
    /// The GPU architecture to build for, such as 80 for `sm_80`.
    pub architecture: u32,
    /// What will run the code.
    pub runtime: CudaRuntime,
}

/// What will run a CUDA build.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CudaRuntime {
    /// A GPU whose driver supports CUDA up to this version.
    Gpu { driver: CudaVersion },
    /// The emulator, whose shim is linked in place of the toolkit's libraries.
    Emulator,
    /// Nothing will. The code is built as for a GPU, only to find its errors.
    Nothing,
}

impl CudaSetup<'_> {
    /// The version of the GPU's driver, if it is older than the toolkit. Such a driver runs the
    /// toolkit's machine code, and cannot compile its PTX.
    pub(super) fn older_driver(&self) -> Option<CudaVersion> {
        match self.runtime {
            CudaRuntime::Gpu { driver } if driver < self.toolkit.version => Some(driver),
            _ => None,
        }
    }

    /// Whether `library` can be used with no download.
    pub(super) fn has_at_hand(&self, library: &CudaLibrary) -> Result<bool> {
        if !self.toolkit.is_pinned {
            return Ok(true);
        }
        pinned::has_library(library)
    }

    /// Adds `library` to the pinned toolkit if it lacks it. The machine's own is left as it is.
    pub(super) fn ensure_library(&self, library: &CudaLibrary) -> Result<()> {
        if !self.toolkit.is_pinned {
            return Ok(());
        }
        self.installer.ensure_library(library)
    }

    /// What nvcc must be told in order to link an object with these symbols.
    pub(super) fn link_arguments(&self, symbols: &Symbols) -> Result<Vec<String>> {
        let mut arguments = Vec::new();
        if self.runtime != CudaRuntime::Emulator {
            for library in symbols.libraries() {
                self.ensure_library(library)?;
                arguments.push(self.toolkit.link_argument(library)?);
            }
            if let Some(driver) = self.older_driver()
                && symbols.c_imports().any(|name| name == "nvrtcGetPTX")
            {
                arguments.extend(self.older_nvrtc_arguments(driver)?);
            }
            if symbols.calls_driver() {
                arguments.push(self.toolkit.driver_link_argument());
            }
        }
        // That step is over a third of the link.
        if !symbols.needs_device_link() {
            arguments.push("--no-device-link".into());
        }
        Ok(arguments)
    }

    /// Has the library load an NVRTC whose PTX the older `driver` can compile.
    fn older_nvrtc_arguments(&self, driver: CudaVersion) -> Result<Vec<String>> {
        if !self.toolkit.is_pinned {
            return Err(Error::machine(
                format!(
                    "it has NVRTC make PTX of CUDA {}, and the driver compiles only that of \
                     {driver}",
                    self.toolkit.version
                ),
                format!("update the driver, or set CUDA_HOME to CUDA Toolkit {driver}"),
            ));
        }
        tracing::debug!("linking an older NVRTC, since the driver is for CUDA {driver}");
        let folder = self.installer.ensure_oldest_nvrtc()?;

        // This gives an RPATH. Unlike a RUNPATH, that comes before LD_LIBRARY_PATH, and holds for
        // the libraries that NVRTC loads.
        let rpath = format!("-rpath={}", folder.display());
        let arguments = ["-Xlinker", "--disable-new-dtags", "-Xlinker", &rpath];
        Ok(arguments.map(String::from).into())
    }
}
