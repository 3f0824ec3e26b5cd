//! A child's main loop, which answers the runner's requests one by one.

use std::error::Error;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Instant;
use std::{process, ptr};

use cudarc::driver::DriverError;

use super::crash_report;
use super::device::{self, ChildDevice};
use super::library::{RawReply, SubmissionLibrary};
use super::main_call::MainCall;
use super::watcher::Subscription;
use crate::build::Watcher;
use crate::emulator::{self, EmulatorSettings};
use crate::gpu::mailbox::{Flag, Mailbox};
use crate::gpu::sampler::{DeviceSampler, Timed};
use crate::gpu::{driver, opencl};
use crate::worker::protocol::{self, Reply, Request};

/// Answers the runner on the socket that it passed as standard input, until it closes the socket.
pub fn serve() -> io::Result<()> {
    static PROBE: u8 = 0;

    // The crash handler and the emulator write to the socket for as long as the process lives.
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let socket: &'static UnixStream = Box::leak(Box::new(socket));
    set_up_standard_streams()?;
    crash_report::install_handlers(socket);

    let started = Reply::Started {
        probe: &raw const PROBE as usize,
        pid: process::id() as i32,
    };
    send(socket, &started)?;

    let mut server = Server::new(socket);
    for line in BufReader::new(socket).lines() {
        let request = serde_json::from_str(&line?)?;
        let reply = server.answer(request).unwrap_or_else(device_failed);
        send(socket, &reply)?;
    }
    Ok(())
}

/// What a child has been asked to set up so far.
struct Server {
    socket: &'static UnixStream,
    device: ChildDevice,
    /// The watcher, until the submission is loaded and takes it over.
    watcher: Option<Subscription>,
    submission: Option<SubmissionLibrary>,
    /// What times samples, if the arrays are on a GPU.
    sampler: Option<DeviceSampler>,
    /// What this worker shares with its keeper, if the keeper times its calls.
    mailbox: Option<Mailbox>,
    is_profiled: bool,
}

impl Server {
    fn new(socket: &'static UnixStream) -> Self {
        Self {
            socket,
            device: ChildDevice::None,
            watcher: None,
            submission: None,
            sampler: None,
            mailbox: None,
            is_profiled: false,
        }
    }

    fn answer(&mut self, request: Request) -> Result<Reply, DriverError> {
        match request {
            Request::ClaimGpu { needed_bytes } => Ok(self.device.claim_gpu(needed_bytes)),
            Request::Emulate(settings) => Ok(self.emulate(settings)),
            Request::OpenOpenCl { loader, driver } => match opencl::open(&loader, &driver) {
                Ok(()) => Ok(Reply::Done),
                Err(reason) => Ok(Reply::Unable(reason)),
            },
            Request::AllocateArena { bytes } => self.device.allocate_arena(bytes),
            Request::OpenArena { handle } => self.device.open_arena(&handle),
            Request::SeparateArrays { spans } => self.device.separate_arrays(spans),
            Request::CreateMailbox {} => Ok(self.create_mailbox()),
            Request::PrepareHandovers {
                mailbox,
                most_readouts,
            } => self.device.prepare_handovers(&mailbox, most_readouts),
            Request::BeginHandover { readouts } => self.device.begin_handover(readouts),
            Request::EndHandover {} => self.device.end_handover(),
            Request::Rehearse {} => self.rehearse(),
            Request::Upload { spans } => self.device.upload(&spans),
            Request::Download { spans } => self.device.download(&spans),
            Request::Watch {
                watcher,
                submission,
            } => Ok(self.watch(&watcher, &submission)),
            Request::Unwatch {} => Ok(self.unwatch()),
            Request::ImportArrays {} => Ok(device::too_early()),
            Request::Confine { filter } => match filter.apply() {
                Ok(()) => Ok(Reply::Done),
                Err(error) => Ok(Reply::Unable(error.to_string())),
            },
            Request::Load { path, .. } => Ok(self.load(&path)),
            Request::RunMain {
                path,
                arguments,
                streams,
                is_on_gpu,
            } => {
                let call = MainCall {
                    socket: self.socket,
                    watcher: self.watcher.take(),
                    is_on_gpu,
                };
                let Err(error) = call.run(&path, arguments, streams);
                // The source is the dynamic loader's own message.
                Ok(Reply::Unable(error.source().unwrap_or(&*error).to_string()))
            }
            Request::Prepare {
                variant,
                number,
                arguments,
                returned,
                geometry,
            } => {
                let Some(submission) = &mut self.submission else {
                    return Ok(device::too_early());
                };
                self.device.begin_call(number, &arguments);
                Ok(submission.prepare(variant, geometry, &arguments, &returned))
            }
            Request::Call {
                token,
                is_handed_over,
            } => self.call(token, is_handed_over),
            Request::BeginSampling { restored } => {
                if self.device.stopwatch().is_some() {
                    self.sampler = Some(DeviceSampler::new(restored)?);
                } else if let Some(submission) = &mut self.submission {
                    submission.save_arguments(&restored);
                }
                Ok(Reply::Done)
            }
            Request::Sample { count } => self.sample(count),
            Request::Profile {} => {
                self.is_profiled = true;
                Ok(Reply::Done)
            }
        }
    }

    fn emulate(&mut self, settings: EmulatorSettings) -> Reply {
        // SAFETY: this request comes before any submission is loaded, so there is one thread.
        unsafe { start_emulator(settings, self.socket) };
        self.device = ChildDevice::Emulator { has_arena: false };
        Reply::Done
    }

    fn create_mailbox(&mut self) -> Reply {
        match Mailbox::create() {
            Ok(mailbox) => Reply::MailboxCreated {
                descriptor: self.mailbox.insert(mailbox).descriptor(),
            },
            Err(error) => Reply::Unable(format!("cannot make a mailbox: {error}")),
        }
    }

    /// Takes a handover just as a call does.
    fn rehearse(&self) -> Result<Reply, DriverError> {
        let (Some(stopwatch), Some(mailbox)) = (self.device.stopwatch(), &self.mailbox) else {
            return Ok(device::too_early());
        };
        stopwatch.start_after_delivery(mailbox, || stopwatch.touch_device())?;
        stopwatch.touch_device()?;
        stopwatch.wait()?;
        mailbox.raise(Flag::Done);
        Ok(Reply::Rehearsed(stopwatch.read()?))
    }

    fn watch(&mut self, watcher: &Watcher, submission: &Path) -> Reply {
        match Subscription::start(watcher, submission, self.socket.as_raw_fd()) {
            Ok(subscription) => {
                self.watcher = Some(subscription);
                Reply::Done
            }
            Err(reason) => Reply::Unable(reason),
        }
    }

    fn unwatch(&mut self) -> Reply {
        let Some(submission) = &mut self.submission else {
            return device::too_early();
        };
        submission.stop_watching();
        Reply::Done
    }

    fn load(&mut self, path: &Path) -> Reply {
        crash_report::name_library(path);
        if self.device.is_gpu() {
            crash_report::recognise_device_addresses();
        }
        match SubmissionLibrary::load(path, self.watcher.take()) {
            Ok(submission) => {
                self.submission = Some(submission);
                Reply::Done
            }
            // The source is the dynamic loader's own message.
            Err(error) => Reply::Unable(error.source().unwrap_or(&error).to_string()),
        }
    }

    /// Makes the prepared call. The runner's clock runs for all of this.
    fn call(&self, token: u64, is_handed_over: bool) -> Result<Reply, DriverError> {
        let Some(submission) = &self.submission else {
            return Ok(device::too_early());
        };
        let mailbox = if is_handed_over {
            self.mailbox.as_ref()
        } else {
            None
        };
        match (self.device.stopwatch(), mailbox) {
            (Some(stopwatch), Some(mailbox)) => {
                stopwatch.start_after_delivery(mailbox, || {
                    submission.warm_up();
                    Ok(())
                })?;
            }
            (Some(stopwatch), None) => {
                submission.warm_up();
                stopwatch.start()?;
            }
            (None, _) => {}
        }

        if self.is_profiled {
            driver::start_profiler()?;
        }
        let raw_reply = submission.call();
        if self.is_profiled {
            driver::stop_profiler()?;
        }

        let device_seconds = self.device.finish_call(|| {
            if let Some(mailbox) = mailbox {
                mailbox.leave_number(submission.returned_number(&raw_reply));
                mailbox.raise(Flag::Done);
            }
        })?;
        // SAFETY: `stdout` is the C library's own stream. It may hold a line with no end.
        unsafe { libc::fflush(stdout) };
        Ok(raw_reply.into_reply(token, device_seconds))
    }

    fn sample(&self, count: usize) -> Result<Reply, DriverError> {
        let Some(submission) = &self.submission else {
            return Ok(device::too_early());
        };
        let mut samples = Vec::with_capacity(count);
        for _ in 0..count {
            // This frees the last result off the clock. The arguments stay where they are.
            submission.prepare_again();
            let timed = match &self.sampler {
                Some(sampler) => sampler.time(|| submission.call())?,
                None => time_on_host(submission),
            };
            match timed.result.into_reply(0, None) {
                Reply::Returned(_) => samples.push(timed.seconds),
                failure => return Ok(failure),
            }
        }
        Ok(Reply::Sampled(samples))
    }
}

/// Makes this process an emulator, which sends its notices to the runner on `socket`.
///
/// # Safety
/// The process must have one thread.
pub(super) unsafe fn start_emulator(settings: EmulatorSettings, socket: &'static UnixStream) {
    let send_notice = move |notice| {
        // If this fails the runner has gone, and the kernel is about to end this process.
        let _ = send(socket, &Reply::Noticed(Box::new(notice)));
    };
    // SAFETY: the caller's promise.
    unsafe { emulator::start(settings, Box::leak(Box::new(send_notice))) };
}

fn time_on_host(submission: &SubmissionLibrary) -> Timed<RawReply> {
    let start = Instant::now();
    let result = submission.call();
    let seconds = start.elapsed().as_secs_f64();
    Timed { seconds, result }
}

fn device_failed(error: DriverError) -> Reply {
    let text = match error.error_string() {
        Ok(text) => text.to_string_lossy().into_owned(),
        // A driver that cannot describe the error still gave its code, which has a name.
        Err(_) => format!("{:?}", error.0),
    };
    let code = error.0 as i32;
    Reply::DeviceFailed { code, text }
}

fn send(mut socket: &UnixStream, reply: &Reply) -> io::Result<()> {
    socket.write_all(&protocol::encode(reply)?)
}

unsafe extern "C" {
    static stdout: *mut libc::FILE;
}

/// Gives the submission an empty standard input, and a standard output that is flushed line by
/// line. A full buffer would lose what was printed just before a crash.
fn set_up_standard_streams() -> io::Result<()> {
    rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
    // SAFETY: `stdout` is the C library's own stream, and nothing has been printed to it yet.
    unsafe { libc::setvbuf(stdout, ptr::null_mut(), libc::_IOLBF, 0) };
    Ok(())
}
