//! The sizes and the launch of one case.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use toml::Spanned;

use super::device::DeviceProperties;
use super::raw::{self, Choices, Written};
use crate::document::{Document, SpannedError};
use crate::formula::{self, Sizes};

/// A case's sizes so far. One that depends on the GPU is shown as its formula, so that a label means
/// the same on every machine.
#[derive(Clone)]
pub struct Sizing {
    pub sizes: Sizes,
    pub shown: IndexMap<String, String>,
    /// The sizes and the device's properties.
    known: Sizes,
    from_device: BTreeSet<String>,
    pub names_device: bool,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub struct LaunchGeometry {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: u32,
}

/// How a case launches a bare kernel.
#[derive(Clone, Debug)]
pub struct KernelLaunch {
    pub geometry: LaunchGeometry,
    /// As in `<<<1, 256>>>`.
    pub shown: String,
}

impl Sizing {
    pub fn new(device: &DeviceProperties) -> Self {
        let known = device.by_name();
        let from_device = known.keys().cloned().collect();
        Self {
            sizes: Sizes::new(),
            shown: IndexMap::new(),
            known,
            from_device,
            names_device: false,
        }
    }

    /// The value, and its formula if that depends on the GPU.
    fn evaluate<'w>(
        &mut self,
        written: &'w Written,
    ) -> Result<(u64, Option<&'w str>), SpannedError> {
        let varies = written
            .expr
            .names()
            .into_iter()
            .any(|name| self.from_device.contains(name));
        self.names_device |= varies;
        Ok((
            formula::whole_number(&written.expr, &self.known)?,
            varies.then_some(&written.text),
        ))
    }

    pub fn with(mut self, name: &str, written: &Written) -> Result<Self, SpannedError> {
        let (value, formula) = self.evaluate(written)?;
        match formula {
            Some(_) => self.from_device.insert(name.into()),
            None => self.from_device.remove(name),
        };
        self.shown.insert(
            name.into(),
            formula.map_or_else(|| value.to_string(), |formula| formula.replace(' ', "")),
        );
        self.sizes.insert(name.into(), value);
        self.known.insert(name.into(), value);
        Ok(self)
    }

    pub fn launch(
        &mut self,
        launch: &raw::Launch,
        document: &Document,
    ) -> Result<KernelLaunch, SpannedError> {
        const MAX_THREADS: u32 = 1024;
        let (grid, grid_shown) =
            self.extents(&launch.grid, [i32::MAX as u32, 65_535, 65_535], document)?;
        let (block, block_shown) =
            self.extents(&launch.block, [MAX_THREADS, MAX_THREADS, 64], document)?;
        if block.iter().product::<u32>() > MAX_THREADS {
            return Err(SpannedError::new(
                launch.block.span(),
                format!("a block has at most {MAX_THREADS} threads"),
            ));
        }
        let (mut shown, mut shared_bytes) = (format!("{grid_shown}, {block_shown}"), 0);
        if let Some(shared) = &launch.shared {
            let written = raw::written(shared, document)?;
            let (bytes, formula) = self.evaluate(&written)?;
            shared_bytes = bytes
                .try_into()
                .map_err(|_| SpannedError::new(shared.span(), "no GPU has this much"))?;
            shown += &format!(
                ", {}",
                formula.map_or_else(|| bytes.to_string(), String::from)
            );
        }
        Ok(KernelLaunch {
            geometry: LaunchGeometry {
                grid,
                block,
                shared_bytes,
            },
            shown: format!("<<<{shown}>>>"),
        })
    }

    fn extents(
        &mut self,
        stated: &Spanned<Choices>,
        limits: [u32; 3],
        document: &Document,
    ) -> Result<([u32; 3], String), SpannedError> {
        let (listed, mut extents, mut shown) =
            (raw::choices(stated, document)?, [1; 3], Vec::new());
        if listed.len() > 3 {
            return Err(SpannedError::new(
                stated.span(),
                "a grid or a block has at most three extents",
            ));
        }
        for ((written, extent), limit) in listed.iter().zip(&mut extents).zip(limits) {
            let (value, formula) = self.evaluate(written)?;
            *extent = u32::try_from(value)
                .ok()
                .filter(|value| (1..=limit).contains(value))
                .ok_or_else(|| {
                    let mistake = SpannedError::new(
                        written.expr.span.clone(),
                        format!("this is {value}, not from 1 to {limit}"),
                    );
                    if value == 0 {
                        mistake.help("CUDA refuses an empty launch: write `max(1, ...)`")
                    } else {
                        mistake
                    }
                })?;
            shown.push(formula.map_or_else(|| value.to_string(), String::from));
        }
        Ok((
            extents,
            if listed.len() == 1 {
                shown.concat()
            } else {
                format!("({})", shown.join(", "))
            },
        ))
    }
}
