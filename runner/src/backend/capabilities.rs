//! The backends, and all that the rest of the runner may ask about one.

use std::path::PathBuf;

use super::oclgrind::OclgrindSettings;
use crate::card::Card;
use crate::emulator::{EmulatorSettings, Leniency, Withheld};
use crate::error::{Error, Result};
use crate::gpu::{self, Gpu};
use crate::machine::bandwidth;
use crate::machine::process::ProcessGroup;
use crate::outcome::{Device, HazardPolicy};
use crate::spec::DeviceProperties;
use crate::timing::Ceilings;

/// What runs a submission's code.
#[derive(Clone, Debug)]
pub enum Backend {
    /// The host's processor alone, for code that uses no GPU.
    Cpu,
    /// A real NVIDIA GPU.
    Gpu(Gpu),
    /// The PTX interpreter, which poses as a GPU inside the worker.
    Emulator(EmulatorSettings),
    /// The OpenCL simulator, which poses as a GPU inside the worker.
    Oclgrind(OclgrindSettings),
}

/// What CUDA code is compiled for and linked with.
#[derive(Clone, Copy, Debug)]
pub enum CudaTarget<'a> {
    /// This GPU's architecture and driver, with the toolkit's libraries.
    Gpu(&'a Gpu),
    /// The emulated card's architecture, as in `sm_80`, with the emulator's libraries.
    Emulator { architecture: u32 },
}

impl Backend {
    /// The emulator, posing as `card`, for ordinary calls.
    pub fn emulating(card: Card, hazards: HazardPolicy) -> Self {
        Self::Emulator(EmulatorSettings {
            forgives_hazards: hazards == HazardPolicy::Warn,
            ..EmulatorSettings::new(card)
        })
    }

    /// The same backend, which also counts memory transactions if it is able to.
    pub fn explaining(&self) -> Self {
        let mut backend = self.clone();
        if let Self::Emulator(settings) = &mut backend {
            settings.explains = true;
        }
        backend
    }

    /// The same backend, which checks launches and copies without carrying them out. Only a backend
    /// that is not [timed](Self::is_timed) has dry runs.
    pub fn for_dry_run(&self) -> Self {
        let mut backend = self.clone();
        match &mut backend {
            Self::Emulator(settings) => {
                settings.samples = true;
                settings.is_dry = true;
            }
            Self::Oclgrind(settings) => settings.is_dry = true,
            Self::Cpu | Self::Gpu(_) => {}
        }
        backend
    }

    /// The same backend for calls with something withheld, if it can make them. `thing` is what the
    /// emulator would withhold.
    pub fn withholding(&self, thing: Option<Withheld>) -> Option<Self> {
        let mut backend = self.clone();
        match &mut backend {
            Self::Gpu(_) => {}
            Self::Emulator(settings) => {
                settings.withheld = Some(thing?);
                settings.samples = true;
                // Memory is left unwritten through no fault of the code's.
                settings.leniency = Leniency::Lenient;
            }
            // It would be too slow for any kernel that is left.
            Self::Oclgrind(settings) if thing == Some(Withheld::Kernels) => {
                settings.finds_hazards = false;
            }
            Self::Cpu | Self::Oclgrind(_) => return None,
        }
        Some(backend)
    }

    /// How an outcome names this backend.
    pub fn device(&self) -> Device {
        match self {
            Self::Cpu => Device::Cpu,
            Self::Gpu(_) => Device::Gpu,
            Self::Emulator(_) | Self::Oclgrind(_) => Device::Emulator,
        }
    }

    /// The name of the GPU or of the emulated card, as the ledger records it.
    pub fn device_name(&self) -> Option<String> {
        match self {
            Self::Cpu => None,
            Self::Gpu(gpu) => Some(gpu.name.clone()),
            Self::Emulator(settings) => Some(settings.card.name()),
            Self::Oclgrind(_) => Some(OclgrindSettings::NAME.into()),
        }
    }

    /// The device's properties, which a spec's sizes and launches may name.
    pub fn properties(&self) -> Option<DeviceProperties> {
        match self.gpu() {
            Some(gpu) => Some(gpu.properties),
            None => self.card().as_ref().map(DeviceProperties::of),
        }
    }

    /// The card that this backend poses as, if it is no real hardware.
    pub fn card(&self) -> Option<Card> {
        match self {
            Self::Cpu | Self::Gpu(_) => None,
            Self::Emulator(settings) => Some(settings.card),
            Self::Oclgrind(settings) => Some(settings.card),
        }
    }

    /// Whether calls run at the benchmark size and are timed. If not, that size gets a sample
    /// or a dry run.
    pub fn is_timed(&self) -> bool {
        match self {
            Self::Cpu | Self::Gpu(_) => true,
            Self::Emulator(_) | Self::Oclgrind(_) => false,
        }
    }

    /// Whether this backend's verdicts are kept out of the course's ledger.
    pub fn is_provisional(&self) -> bool {
        match self {
            Self::Cpu | Self::Gpu(_) => false,
            Self::Emulator(_) | Self::Oclgrind(_) => true,
        }
    }

    /// Whether workers open a real GPU. Such a worker is slow to start, can be watched through
    /// CUPTI, and competes with other workers for the GPU's memory.
    pub fn is_real_gpu(&self) -> bool {
        self.gpu().is_some()
    }

    /// The real GPU that workers open, if they open one.
    fn gpu(&self) -> Option<&Gpu> {
        match self {
            Self::Gpu(gpu) => Some(gpu),
            Self::Cpu | Self::Emulator(_) | Self::Oclgrind(_) => None,
        }
    }

    /// The bytes of GPU memory that all workers must share, if they open a real GPU.
    pub fn gpu_memory(&self) -> Option<u64> {
        self.gpu().map(|gpu| gpu.memory)
    }

    /// The emulator's card and mode, if kernels are emulated.
    pub fn emulator_settings(&self) -> Option<EmulatorSettings> {
        match self {
            Self::Emulator(settings) => Some(*settings),
            Self::Cpu | Self::Gpu(_) | Self::Oclgrind(_) => None,
        }
    }

    /// Oclgrind's card and mode, if it runs the kernels.
    pub fn oclgrind_settings(&self) -> Option<&OclgrindSettings> {
        match self {
            Self::Oclgrind(settings) => Some(settings),
            Self::Cpu | Self::Gpu(_) | Self::Emulator(_) => None,
        }
    }

    /// The name or the path of the driver that runs OpenCL here, or why there is none.
    pub fn opencl_driver(&self) -> Result<PathBuf> {
        match self {
            Self::Gpu(_) => Ok(gpu::opencl::nvidia_driver()),
            Self::Oclgrind(settings) => settings.driver.clone(),
            Self::Cpu | Self::Emulator(_) => Err(Error::machine(
                "OpenCL needs a GPU or Oclgrind to run on",
                "run `runner doctor`",
            )),
        }
    }

    /// What CUDA code is built for, if this backend runs any.
    pub fn cuda_target(&self) -> Option<CudaTarget<'_>> {
        match self {
            Self::Cpu | Self::Oclgrind(_) => None,
            Self::Gpu(gpu) => Some(CudaTarget::Gpu(gpu)),
            Self::Emulator(settings) => Some(CudaTarget::Emulator {
                architecture: settings.card.architecture as u32,
            }),
        }
    }

    /// Measures how fast this backend copies and computes, on `threads` threads if it is the host.
    pub fn measure_ceilings(&self, threads: usize) -> Result<Ceilings> {
        match self {
            Self::Gpu(_) => gpu::ceilings(),
            Self::Cpu | Self::Emulator(_) | Self::Oclgrind(_) => Ok(Ceilings {
                memory: bandwidth::measure_copy(threads)?,
                ..Ceilings::default()
            }),
        }
    }

    /// Starts an idle process that makes workers quicker to start for as long as it is kept, if
    /// this backend has a use for one.
    pub fn keep_warm(&self) -> Option<ProcessGroup> {
        match self {
            Self::Gpu(_) => gpu::hold_open(),
            Self::Cpu | Self::Emulator(_) | Self::Oclgrind(_) => None,
        }
    }
}
