//! Allocating, copying and filling memory.

use super::refusals::Refusal;
use super::{Code, Runtime, Status};
use crate::emulator::device::BYTES_IN_A_STEP;
use crate::emulator::findings::{self, Extent, Stray};
use crate::emulator::memory::bytes::Bytes;
use crate::emulator::memory::races::{Actor, Event, Stamp, Touch};
use crate::emulator::memory::region::{INITIALISED, NEVER_WRITTEN, Name, Region};
use crate::emulator::memory::streams::Side;
use crate::emulator::memory::{Home, windows};
use crate::emulator::sites::SiteId;
use crate::emulator::trace::Trace;
use crate::emulator::{MARKER, Notice};
use crate::outcome::{Finding, Kind};

/// Rows of bytes. glue/emulator/interface.h mirrors it.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Span {
    pub address: u64,
    pub width: u64,
    pub rows: u64,
    pub pitch: u64,
}

impl Span {
    pub fn is_empty(self) -> bool {
        self.width == 0 || self.rows == 0
    }

    /// From its first byte to its last.
    fn extent(self) -> u64 {
        (self.rows - 1)
            .saturating_mul(self.pitch)
            .saturating_add(self.width)
    }

    pub fn starts(self) -> impl Iterator<Item = u64> {
        (0..self.rows).map(move |row| self.address + row * self.pitch)
    }
}

/// A call of the runtime or of cuBLAS.
pub struct Caller {
    pub name: &'static str,
    pub stream: u64,
    pub trace: Trace,
}

impl Caller {
    fn memory(&self) -> String {
        format!("the memory from {}", self.name)
    }
}

/// glue/emulator/interface.h mirrors it.
#[repr(C)]
pub struct Copy {
    to: Span,
    from: Span,
    /// What its `cudaMemcpyKind` claims of each side.
    to_device: bool,
    from_device: bool,
    is_async: bool,
}

impl Runtime {
    pub(super) fn allocate(&mut self, home: Home, bytes: u64, caller: Caller) -> Result<u64, Code> {
        // The toolkit's header turns cudaMallocHost into cudaHostAlloc, which the student never wrote.
        let what = if home == Home::Pinned {
            "the pinned memory allocated".into()
        } else {
            caller.memory()
        };
        let free = self.device.memory.free;
        let start = self
            .device
            .memory
            .allocate(home, bytes, Name::Allocated(what, caller.trace.into()))
            .map(|region| region.start);
        start.ok_or_else(|| {
            let reason = format!("it asks for {bytes} bytes, and {free} are free");
            let help =
                "allocate less, free what is no longer used, and compute sizes in `size_t`, since an `int` overflows";
            self.refuse_call(&caller, Refusal { code: Code::OutOfMemory, reason, help })
        })
    }

    /// # Safety
    /// The program keeps these bytes while they are registered.
    pub(super) unsafe fn register(&mut self, address: u64, bytes: u64, caller: Caller) -> Status {
        let memory = &mut self.device.memory;
        let end = address
            .checked_add(bytes)
            .filter(|_| address != 0 && bytes != 0)
            .ok_or(Code::InvalidValue)?;
        match memory
            .allocations
            .range(..end)
            .next_back()
            .filter(|(_, last)| last.region.end() > address)
        {
            Some((_, other)) => Err(if other.home == Home::Registered {
                Code::AlreadyRegistered
            } else {
                Code::InvalidValue
            }),
            None => {
                // SAFETY: the caller's promise.
                let data = unsafe { Bytes::of_host(address, bytes as usize) };
                memory.add(
                    Home::Registered,
                    Region::initialised(
                        address,
                        data,
                        Name::Allocated(caller.memory(), caller.trace.into()),
                    ),
                );
                Ok(())
            }
        }
    }

    /// `home` is what the calling function frees.
    pub(super) fn release(&mut self, home: Home, address: u64, caller: Caller) -> Status {
        let memory = &mut self.device.memory;
        match (
            memory
                .allocations
                .get(&address)
                .map(|allocation| allocation.home),
            home,
        ) {
            (Some(found), _) if found == home || (found, home) == (Home::Managed, Home::Device) => {
                memory.release(address, caller.trace);
                Ok(())
            }
            (None, Home::Registered) if memory.containing(address).is_none() => {
                Err(Code::NotRegistered)
            }
            _ => {
                if let (Stray::Freed(name, first), true) =
                    (memory.stray(address), self.device.is_news(caller.trace))
                {
                    let finding = Finding::new(
                        Kind::OutOfBounds,
                        format!(
                            "{} frees {name}, which was freed{}",
                            caller.name,
                            first.at()
                        ),
                    );
                    let finding = finding
                        .help("free it once: the second call only returns an error")
                        .at(caller.trace.place());
                    self.device.tell(Notice::Warning(finding.into()));
                }
                Err(Code::InvalidValue)
            }
        }
    }

    /// Where the whole of a span is; `None` for the host's ordinary memory.
    pub(super) fn home_of(&mut self, span: Span, touch: Touch, caller: &Caller) -> Option<Home> {
        let stray = match self.device.memory.containing(span.address) {
            Some(found) if span.extent() <= found.region.end() - span.address => {
                return Some(found.home);
            }
            _ if !windows::ALLOCATIONS.contains(&span.address) => return None,
            _ => self.device.memory.stray(span.address),
        };
        self.strays(span, touch, caller, stray)
    }

    pub(super) fn strays(&self, span: Span, touch: Touch, caller: &Caller, stray: Stray) -> ! {
        let finding = findings::stray(
            &format!("{} {}", caller.name, touch.verb()),
            Extent::Bytes(span.extent()),
            stray,
        );
        self.device.fault(finding.at(caller.trace.place()))
    }

    /// Returns the work's horizon.
    pub(super) fn start(&mut self, caller: &Caller) -> Result<(u64, Stamp), Code> {
        let stream = self
            .device
            .streams
            .resolve(caller.stream)
            .ok_or_else(|| self.refuse_call(caller, Refusal::no_stream()))?;
        Ok((
            stream,
            self.device
                .start_work(stream, caller.name.into(), caller.trace),
        ))
    }

    /// Notes an access to a span that lies in one allocation, and checks it against other streams' work.
    pub(super) fn touch(&mut self, span: Span, touch: Touch, horizon: Stamp, caller: &Caller) {
        let (device, event) = (
            &mut self.device,
            Event {
                warp: 0,
                site: SiteId::default(),
                touch,
            },
        );
        let actor = Actor {
            event,
            stamp: device.history.record(event),
            horizon,
            before_barrier: 0..0,
            met: 0,
            acquired: 0,
            trusts_volatile: true,
        };
        let Some(Region {
            start,
            name,
            shadow: Some(shadow),
            ..
        }) = device
            .memory
            .containing(span.address)
            .map(|found| &mut found.region)
        else {
            return;
        };
        let (mut cells, mut cleared, mut raced) = (
            shadow.cells(
                (span.address | span.width | span.pitch | 4) as usize,
                &actor,
            ),
            0,
            None,
        );
        for row in span.starts() {
            cells.touch(
                (row - *start) as usize,
                span.width as usize,
                &actor,
                0,
                |earlier| {
                    if raced.is_none() && std::mem::replace(&mut cleared, earlier) != earlier {
                        raced = device.history.race_with_other_work(
                            earlier,
                            touch,
                            &device.streams,
                            Side::CurrentWork,
                        );
                    }
                },
            );
        }
        if let Some(work) = raced {
            let finding =
                findings::unfinished(&format!("{} {} {name}", caller.name, touch.verb()), work);
            device.fault(finding.at(caller.trace.place()));
        }
    }

    /// The region that holds `address`, and the offset there.
    pub(super) fn region(&mut self, address: u64) -> Option<(&mut Region, usize)> {
        let region = &mut self.device.memory.containing(address)?.region;
        let offset = (address - region.start) as usize;
        Some((region, offset))
    }

    /// The host's own address of any address.
    fn pointer(&mut self, address: u64) -> *mut u8 {
        self.region(address)
            .map_or(address as *mut u8, |(region, offset)| {
                region.data[offset..].as_mut_ptr()
            })
    }

    /// # Safety
    /// A side that is the host's ordinary memory is the program's to use.
    pub(super) unsafe fn copy(&mut self, copy: &Copy, caller: &Caller) -> Status {
        let Copy {
            to, from, is_async, ..
        } = *copy;
        if to.is_empty() {
            return Ok(());
        }
        let (target, source) = (
            self.home_of(to, Touch::Write, caller),
            self.home_of(from, Touch::Read, caller),
        );
        let sides = [
            ("destination", to, copy.to_device, target),
            ("source", from, copy.from_device, source),
        ];
        for (side, span, is_claimed, home) in sides {
            let refusal = match home {
                _ if span.address == 0 => Refusal::invalid(
                    format!("its {side} is a null pointer"),
                    "see that the pointer was set",
                ),
                None if is_claimed => Refusal::invalid(
                    format!(
                        "its direction says that the {side} is on the device, but it is on the host"
                    ),
                    "the destination comes first, and the direction must match both pointers",
                ),
                _ => continue,
            };
            return Err(self.refuse_call(caller, refusal));
        }
        let [to_host, from_host] = [target, source].map(|home| home.is_none_or(Home::is_on_host));
        let (stream, horizon) = self.start(caller)?;
        if self.device.settings.is_dry {
            if to_host && !from_host {
                self.device.mislead();
            }
            return Ok(());
        }
        self.device.charge(to.width * to.rows / BYTES_IN_A_STEP);
        let host_waits = target.is_none()
            || (to_host && from_host)
            || (!is_async && (to_host || from_host || target == Some(Home::Managed)));
        // With nothing beside it and nothing after it until it is over, it can race with nothing.
        if !host_waits || horizon < self.device.history.started {
            source.inspect(|_| self.touch(from, Touch::Read, horizon, caller));
            target.inspect(|_| self.touch(to, Touch::Write, horizon, caller));
        }
        let width = to.width as usize;
        for (to, from) in to.starts().zip(from.starts()) {
            // SAFETY: each side lies within an allocation, or is covered by the caller's promise.
            unsafe { std::ptr::copy(self.pointer(from), self.pointer(to), width) };
            let states = self.uninitialised_states(from, width);
            match (self.region(to), states) {
                (
                    Some((
                        Region {
                            states: Some(own), ..
                        },
                        offset,
                    )),
                    Some(states),
                ) => own[offset..offset + width].copy_from_slice(&states),
                (Some((region, offset)), None) => region.mark(offset, width, INITIALISED),
                (_, Some(_)) => self.mark_escaped(from, to, width),
                (None, None) => {}
            }
        }
        if host_waits {
            self.device.streams.wait_for(stream);
        }
        Ok(())
    }

    /// `None` if all are initialised.
    fn uninitialised_states(&mut self, address: u64, bytes: usize) -> Option<Vec<u8>> {
        let (region, offset) = self.region(address)?;
        let states = &region.states.as_ref()?[offset..offset + bytes];
        (states.iter().fold(INITIALISED, |all, state| all & state) != INITIALISED)
            .then(|| states.to_vec())
    }

    /// Puts the marker in place of each uninitialised byte that has been copied to the host at `to`.
    pub(super) fn mark_escaped(&mut self, from: u64, to: u64, bytes: usize) {
        let Some(states) = self.uninitialised_states(from, bytes) else {
            return;
        };
        for (at, _) in states
            .iter()
            .enumerate()
            .filter(|(_, state)| **state != INITIALISED)
        {
            // SAFETY: these bytes were just written there.
            unsafe { *(to as *mut u8).add(at) = MARKER[(to as usize + at) % 2] };
        }
        if let Some(&origin) = states
            .iter()
            .find(|state| ![INITIALISED, NEVER_WRITTEN].contains(state))
        {
            return self.device.escaped(origin);
        }
        let unwritten = states
            .iter()
            .filter(|&&state| state == NEVER_WRITTEN)
            .count();
        let (first, trace) = (
            states
                .iter()
                .take_while(|&&state| state == INITIALISED)
                .count(),
            Trace::here(),
        );
        if self.device.is_news(trace)
            && let Some((region, offset)) = self.region(from)
        {
            let finding = Finding::new(
                Kind::Uninitialised,
                format!("the result holds bytes of {} that nothing wrote", region.name),
            )
            .note(format!(
                "{unwritten} of the {bytes} bytes that this line copies were never written; the first is byte {}",
                offset + first
            ))
            .help("see that every element is written: check the grid's size, each loop's bounds and each early return");
            self.device
                .tell(Notice::Escaped(finding.at(trace.place()).into()));
        }
    }

    pub(super) fn fill(
        &mut self,
        span: Span,
        value: u8,
        is_async: bool,
        caller: &Caller,
    ) -> Status {
        if span.is_empty() {
            return Ok(());
        }
        let home = self.home_of(span, Touch::Write, caller).ok_or_else(|| {
            let help = "pass a pointer from cudaMalloc; the host's own memory takes memset";
            self.refuse_call(
                caller,
                Refusal::invalid("its pointer is to no memory of CUDA's", help),
            )
        })?;
        let (stream, horizon) = self.start(caller)?;
        if self.device.settings.is_dry {
            return Ok(());
        }
        self.device.charge(span.width * span.rows / BYTES_IN_A_STEP);
        self.touch(span, Touch::Write, horizon, caller);
        for row in span.starts() {
            if let Some((region, offset)) = self.region(row) {
                region.data[offset..offset + span.width as usize].fill(value);
                region.mark(offset, span.width as usize, INITIALISED);
            }
        }
        if !is_async && (home.is_mapped() || home.is_on_host()) {
            self.device.streams.wait_for(stream);
        }
        Ok(())
    }
}
