//! Says what a thread did wrong, where, and to which memory.

use super::access::{Race, region_at};
use super::block::{Group, State};
use super::registers::Taint;
use super::turn::Turn;
use crate::emulator::findings::{self, Extent, Stray};
use crate::emulator::memory::races::{Distance, Touch};
use crate::emulator::memory::streams::Side;
use crate::emulator::memory::windows;
use crate::emulator::sites::SiteId;
use crate::emulator::{Notice, WARP, coordinates};
use crate::lines::Place;
use crate::outcome::{Finding, Kind};

/// With as many coordinates as its launch has dimensions.
fn shown(number: u64, extents: [u64; 3]) -> String {
    match (coordinates(number, extents), extents) {
        ([x, ..], [_, 1, 1]) => x.to_string(),
        ([x, y, _], [.., 1]) => format!("({x}, {y})"),
        ([x, y, z], _) => format!("({x}, {y}, {z})"),
    }
}

impl Turn<'_, '_> {
    /// A library's kernel has only the line that launched it.
    fn place_of(&self, site: SiteId) -> Option<Place> {
        self.device.sites[site]
            .place
            .clone()
            .or_else(|| self.launch.trace.place())
    }

    pub fn place(&self) -> Option<Place> {
        self.place_of(self.site)
    }

    fn at(&self, site: SiteId) -> String {
        self.place_of(site)
            .map(|place| format!(" at {place}"))
            .unwrap_or_default()
    }

    fn thread_of(&self, block: u64, thread: usize) -> String {
        format!(
            "thread {} of block {}",
            shown(thread as u64, self.launch.block),
            shown(block, self.launch.grid)
        )
    }

    /// The first of these lanes.
    pub fn thread(&self, lanes: u32) -> String {
        self.thread_of(
            self.block.number,
            self.warp.number * WARP + lanes.trailing_zeros() as usize,
        )
    }

    fn located(&self, lanes: u32, mut finding: Finding) -> Finding {
        finding
            .notes
            .insert(0, format!("in {}", self.thread(lanes)));
        finding.at(self.place())
    }

    pub fn fail(&self, lanes: u32, finding: Finding) -> ! {
        self.device.fault(self.located(lanes, finding))
    }

    fn action(&self, touch: Touch) -> String {
        format!("`{}` {}", self.launch.name, touch.verb())
    }

    #[cold]
    pub fn strays(&mut self, touch: Touch, bytes: usize, address: u64, lanes: u32) -> ! {
        let stray = match region_at(&mut self.device.memory, self.block, address) {
            Some(region) => Stray::Outside {
                name: region.name.clone(),
                offset: address.wrapping_sub(region.start) as i64,
                bytes: if region.start == windows::LOCAL {
                    self.stack_top
                } else {
                    region.data.len()
                } as u64,
            },
            None if windows::containing(address) == windows::SHARED => Stray::Nowhere,
            None => self.device.memory.stray(address),
        };
        let is_dynamic = windows::containing(address) == windows::SHARED
            && windows::shared_variable(address) == 0;
        let extent = if is_dynamic {
            Extent::DynamicElement
        } else {
            Extent::Element
        };
        self.fail(
            lanes,
            findings::stray(&self.action(touch), extent(bytes as u64), stray),
        )
    }

    #[cold]
    pub fn misaligned(&mut self, touch: Touch, bytes: usize, address: u64, lanes: u32) -> ! {
        let Some(region) = region_at(&mut self.device.memory, self.block, address) else {
            self.strays(touch, bytes, address, lanes)
        };
        let (offset, name) = (
            address.wrapping_sub(region.start) as i64,
            region.name.to_string(),
        );
        let finding = Finding::new(Kind::OutOfBounds, format!("{} {name} at a misaligned address", self.action(touch)))
            .note(format!("it starts at byte {offset}, and must start at a multiple of {bytes}"))
            .help("an access such as a float4 needs an address that is a multiple of its size: take odd rows and tails one by one");
        self.fail(lanes, finding)
    }

    /// `how` leads up to "depends on an uninitialised value".
    #[cold]
    pub fn uses(&self, taint: Taint, how: &str) -> ! {
        let message = format!(
            "`{}` {how} depends on an uninitialised value",
            self.launch.name
        );
        self.fail(
            taint.lanes,
            self.device.uninitialised(&message, taint.origin),
        )
    }

    #[cold]
    pub fn branches_on(&self, taint: Taint) {
        // A library may work on the spare items of its own tiles.
        if self.device.sites[self.site].is_own || self.device.origins.is_global(taint.origin) {
            self.uses(taint, "takes a branch that");
        }
    }

    #[cold]
    pub fn jumps_astray(&self, lanes: u32) -> ! {
        let finding = Finding::new(
            Kind::Crash,
            format!("`{}` jumps to an address that is no code", self.launch.name),
        );
        self.fail(
            lanes,
            finding.help("a function pointer or a virtual call must get its address on the device, not from the host"),
        )
    }

    #[cold]
    pub fn races(&mut self, race: &Race, touch: Touch, bytes: usize, address: u64) {
        let (other, lanes) = (self.device.history.event(race.earlier), 1 << race.lane);
        let is_own = self.device.sites[self.site].is_own && self.device.sites[other.site].is_own;
        let subject = (race.distance == Distance::Lanes, self.launch.name);
        if !(race.is_error() || (is_own && self.device.is_news(subject))) {
            return;
        }
        let Some(region) = region_at(&mut self.device.memory, self.block, address) else {
            return;
        };
        let (element, name) = (
            (address - region.start) / bytes as u64,
            region.name.to_string(),
        );
        let (who, help) = match race.distance {
            Distance::Streams => {
                let work = self
                    .device
                    .streams
                    .unfinished(race.earlier, Side::CurrentWork);
                return self.report(
                    race,
                    lanes,
                    work.map(|work| {
                        findings::unfinished(&format!("{} {name}", self.action(touch)), work)
                    }),
                );
            }
            Distance::Blocks if touch == Touch::Write && other.touch == Touch::Write => (
                "two blocks",
                "both store to one element, so check the index: each block needs its own range, as in `blockIdx.x * width + i`",
            ),
            Distance::Blocks => (
                "two blocks",
                "blocks run in any order: use an atomic such as atomicAdd, or a second kernel",
            ),
            Distance::Warps => (
                "two warps",
                "put `__syncthreads()` between the two accesses, or give each thread a place of its own",
            ),
            Distance::Lanes => (
                "two threads of one warp",
                "put `__syncwarp()` between the two accesses, since a warp's threads need not run in step",
            ),
        };
        let help = match race.distance < Distance::Blocks
            && self.place_of(other.site) == self.place()
        {
            true => format!(
                "if several threads update one element, use an atomic such as atomicAdd; otherwise {help}"
            ),
            false => help.into(),
        };
        let (block, warp) = (other.warp as usize / WARP, other.warp as usize % WARP);
        let earlier = self.thread_of(block as u64, warp * WARP + race.earlier as usize % WARP);
        let mut finding = Finding::new(
            Kind::Race,
            format!("{who} of `{}` race on {name}", self.launch.name),
        )
        .note(format!("it {} element {element} here", touch.verb()))
        .note(format!(
            "{earlier} {} it{}, and nothing says which comes first",
            other.touch.verb(),
            self.at(other.site)
        ))
        .help(help);
        if race.changes_nothing {
            finding = (finding
                .note("the write left the value as it was, so it did no harm this time"))
            .help("have one thread write it, or use an atomic such as atomicExch");
        }
        self.report(race, lanes, Some(finding));
    }

    fn report(&self, race: &Race, lanes: u32, finding: Option<Finding>) {
        match finding {
            Some(finding) if race.is_error() => self.fail(lanes, finding),
            Some(finding) => self
                .device
                .tell(Notice::Warning(self.located(lanes, finding).into())),
            None => {}
        }
    }

    /// `absent` is a warp's number, and threads of it that wait somewhere else.
    pub fn never_joined(&mut self, waiting: &Group, absent: Option<(usize, Group)>) -> ! {
        let (code, name) = (&self.launch.program.code, self.launch.name);
        self.site = code[waiting.at].site;
        let mut finding = match waiting.state {
            State::AtExchange => Finding::new(Kind::Race, format!("part of a warp of `{name}` never reaches this `_sync` call"))
                .help("every thread that the mask names must make the call: move it out of the branch, or narrow the mask"),
            _ => Finding::new(Kind::Race, format!("part of a block of `{name}` never reaches this barrier"))
                .help("all of a block must come to the same `__syncthreads()`: move it out of the branch, or loop equally often"),
        };
        if let Some((warp, group)) = absent {
            let thread = self.thread_of(
                self.block.number,
                warp * WARP + group.lanes.trailing_zeros() as usize,
            );
            finding = finding.note(format!(
                "{thread} waits{} instead",
                self.at(code[group.at].site)
            ));
        }
        self.fail(waiting.lanes, finding)
    }

    /// A GPU does not wait for a thread that has exited, so this is no error by itself.
    pub fn left_before(&mut self, waiting: &Group, thread: usize) {
        self.site = self.launch.program.code[waiting.at].site;
        if self.device.sites[self.site].is_own && self.device.is_news(("barrier", self.launch.name))
        {
            let finding = Finding::new(
                Kind::Race,
                format!("part of a block of `{}` never reaches this barrier", self.launch.name),
            )
            .note(format!(
                "{} has already exited, so the others go on without it",
                self.thread_of(self.block.number, thread)
            ))
            .help("keep spare threads until the last `__syncthreads()`, and guard their loads and stores instead");
            self.device
                .tell(Notice::Warning(self.located(waiting.lanes, finding).into()));
        }
    }

    #[cold]
    pub fn shuffled_too_far(&mut self, distance: u32) {
        let message = format!(
            "`{}` shuffles by {distance} lanes, and a warp has {WARP}",
            self.launch.name
        );
        let help = "a shuffle never leaves its warp: start from 16, and combine the warps' results through shared memory";
        let place = self.place();
        self.device.suspect(("shuffle", self.site), || {
            Finding::new(Kind::WrongValues, message)
                .help(help)
                .at(place)
        });
    }

    #[cold]
    pub fn mind_the_budget(&mut self, lanes: u32) {
        if self.device.has_steps_left() {
            return;
        }
        let spent = self.device.steps - self.device.progressed;
        let message = format!(
            "one block of `{}` was still running after {spent} steps",
            self.launch.name
        );
        let finding = Finding::new(Kind::Timeout, message)
            .help("look for a loop that never ends, or a wait that nothing answers");
        self.device.give_up(
            (2 * spent > self.device.settings.card.steps).then(|| self.located(lanes, finding)),
        )
    }
}
