//! The child's own side: a worker, in which a C++ or CUDA submission runs, or the keeper of its device memory.

use std::error::Error;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::net::UnixStream;
use std::ptr;
use std::time::Instant;

use cudarc::driver::DriverError;

use super::last_words;
use super::library::Library;
use super::protocol::{Reply, Request, encode};
use super::watcher::Subscription;
use crate::emulator::runtime;
use crate::gpu::driver;
use crate::gpu::memory::{self, Holding};
use crate::gpu::sampler::Sampler;
use crate::gpu::stopwatch::Stopwatch;

struct Child {
    socket: &'static UnixStream,
    /// Until the submission is loaded, and takes it over.
    watcher: Option<Subscription>,
    submission: Option<Library>,
    holding: Option<Holding>,
    /// Only where the arrays are on the device.
    stopwatch: Option<Stopwatch>,
    sampler: Option<Sampler>,
    is_profiled: bool,
    has_gpu: bool,
    emulates: bool,
    /// The emulator holds the arrays.
    has_arena: bool,
}

impl Child {
    fn answer(&mut self, request: Request) -> Result<Reply, DriverError> {
        Ok(match (request, &mut self.submission, &mut self.holding) {
            (Request::ClaimGpu { needed_bytes }, ..) => {
                self.has_gpu = true;
                driver::claim(needed_bytes).map_or_else(Reply::Unable, |()| Reply::Done)
            }
            (Request::Emulate(settings), ..) => {
                let socket = self.socket;
                runtime::start(
                    settings,
                    Box::leak(Box::new(move |notice| {
                        drop(send(socket, &Reply::Noticed(Box::new(notice))))
                    })),
                );
                self.emulates = true;
                Reply::Done
            }
            (Request::Hold { bytes }, ..) if self.emulates => {
                let (address, staging) = runtime::hold(bytes);
                self.has_arena = true;
                Reply::Holding {
                    address,
                    staging: staging as usize,
                    handle: None,
                }
            }
            (Request::Upload { .. } | Request::Download { .. }, ..) if self.emulates => Reply::Done,
            (Request::Hold { bytes }, _, holding) => {
                let holding = holding.insert(Holding::new(bytes)?);
                self.stopwatch = Some(Stopwatch::new()?);
                let staging = holding.staging.bytes_mut().as_mut_ptr() as usize;
                Reply::Holding {
                    address: holding.address,
                    staging,
                    handle: holding.handle(),
                }
            }
            (Request::Open { handle }, ..) => {
                let address = memory::open_shared(&handle)?;
                self.stopwatch = Some(Stopwatch::new()?);
                Reply::Opened { address }
            }
            (Request::SetApart { spans }, _, Some(holding)) => Reply::Apart {
                addresses: spans
                    .into_iter()
                    .map(|span| holding.set_apart(span))
                    .collect::<Result<_, _>>()?,
            },
            (Request::Upload { spans }, _, Some(holding)) => {
                holding.upload(&spans).map(|()| Reply::Done)?
            }
            (Request::Download { spans }, _, Some(holding)) => {
                holding.download(&spans).map(|()| Reply::Done)?
            }
            (
                Request::Watch {
                    watcher,
                    submission,
                },
                ..,
            ) => match Subscription::start(&watcher, &submission, self.socket.as_raw_fd()) {
                Ok(subscription) => {
                    self.watcher = Some(subscription);
                    Reply::Done
                }
                Err(reason) => Reply::Unable(reason),
            },
            (Request::Unwatch {}, Some(submission), _) => {
                if let Some(watcher) = submission.watcher.take() {
                    watcher.end();
                }
                Reply::Done
            }
            (Request::Load { path, .. }, ..) => {
                last_words::name_library(&path, self.has_gpu);
                match Library::load(&path, self.watcher.take()) {
                    Ok(loaded) => {
                        self.submission = Some(loaded);
                        Reply::Done
                    }
                    Err(error) => Reply::Unable(error.source().unwrap_or(&error).to_string()),
                }
            }
            (
                Request::Prepare {
                    variant,
                    arguments,
                    geometry,
                    ..
                },
                Some(submission),
                _,
            ) => {
                if self.stopwatch.is_some() {
                    memory::forget_persisting();
                }
                if self.emulates {
                    let arrays = arguments
                        .iter()
                        .filter(|argument| self.has_arena && !argument.by_value);
                    runtime::begin_call(
                        arrays.map(|array| (array.name.as_str(), array.offset, array.bytes())),
                    );
                }
                submission.prepare(variant, geometry, &arguments)
            }
            (Request::Call { token }, Some(submission), _) => {
                if let Some(stopwatch) = &self.stopwatch {
                    submission.warm();
                    stopwatch.start()?;
                }
                self.is_profiled
                    .then(|| driver::profile(true))
                    .transpose()?;
                let called = submission.call();
                self.is_profiled
                    .then(|| driver::profile(false))
                    .transpose()?;
                if self.emulates {
                    runtime::finish_call();
                }
                let seconds = self.stopwatch.as_ref().map(Stopwatch::stop).transpose()?;
                called.into_reply(token, seconds.or(self.has_arena.then_some(0.0)))
            }
            (Request::BeginSampling { restored }, ..) => {
                // Vectors are never changed in place.
                self.sampler = self
                    .stopwatch
                    .is_some()
                    .then(|| Sampler::new(restored))
                    .transpose()?;
                Reply::Done
            }
            (Request::Sample { count }, Some(submission), _) => {
                sample(submission, self.sampler.as_ref(), count)?
            }
            (Request::Profile {}, ..) => {
                self.is_profiled = true;
                Reply::Done
            }
            _ => Reply::Unable("this request came too early".into()),
        })
    }
}

fn sample(
    submission: &Library,
    on_device: Option<&Sampler>,
    count: usize,
) -> Result<Reply, DriverError> {
    let on_host = || {
        let start = Instant::now();
        let called = submission.call();
        Ok((start.elapsed().as_secs_f64(), called))
    };
    let mut samples = Vec::with_capacity(count);
    for _ in 0..count {
        submission.prepare_again();
        let (seconds, called) =
            on_device.map_or_else(on_host, |sampler| sampler.time(|| submission.call()))?;
        match called.into_reply(0, None) {
            Reply::Returned(_) => samples.push(seconds),
            failure => return Ok(failure),
        }
    }
    Ok(Reply::Sampled(samples))
}

fn device_failed(error: DriverError) -> Reply {
    let text = error.error_string().map_or_else(
        |_| format!("{:?}", error.0),
        |text| text.to_string_lossy().into(),
    );
    Reply::DeviceFailed {
        code: error.0 as i32,
        text,
    }
}

fn send(mut socket: &UnixStream, reply: &Reply) -> io::Result<()> {
    socket.write_all(&encode(reply)?)
}

/// Makes this process behave as a plain C++ program would.
fn settle() -> io::Result<()> {
    unsafe extern "C" {
        static stdout: *mut libc::FILE;
    }
    rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
    // SAFETY: nothing has been printed yet. A full buffer would lose what was printed just before a crash.
    unsafe { libc::setvbuf(stdout, ptr::null_mut(), libc::_IOLBF, 0) };
    Ok(())
}

/// Answers the runner on the socket that it passed as standard input.
pub fn serve() -> io::Result<()> {
    static PROBE: u8 = 0;
    let socket = &*Box::leak(Box::new(UnixStream::from(
        io::stdin().as_fd().try_clone_to_owned()?,
    )));
    settle()?;
    last_words::arrange(socket);
    send(
        socket,
        &Reply::Started {
            probe: &raw const PROBE as usize,
            pid: std::process::id() as i32,
        },
    )?;
    let mut child = Child {
        socket,
        watcher: None,
        submission: None,
        holding: None,
        stopwatch: None,
        sampler: None,
        is_profiled: false,
        has_gpu: false,
        emulates: false,
        has_arena: false,
    };
    for line in BufReader::new(socket).lines() {
        send(
            socket,
            &child
                .answer(serde_json::from_str(&line?)?)
                .unwrap_or_else(device_failed),
        )?;
    }
    Ok(())
}
