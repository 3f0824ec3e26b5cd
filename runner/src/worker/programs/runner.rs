//! Builds each of a task's programs when it is first needed, and keeps its hosts.

use std::io;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use super::failure;
use super::host::ProgramHost;
use crate::answer::{ProgramReply, ProgramRequest, ProgramRunner, Purpose, StaffError};
use crate::array::ElementType;
use crate::build::{BuiltProgram, Confinement, ProgramBuild, Tools};
use crate::error::{IoContext, Result};
use crate::machine::usage::Quota;
use crate::spec::ProgramRole;

/// How long a call on altered inputs may take.
const GUESS_TIME_LIMIT: Duration = Duration::from_secs(1);

/// Runs the programs of one task.
pub struct HostPool<'a> {
    tools: &'a Tools<'a>,
    /// It is asked only if the task has a program.
    confinement: Box<dyn Fn() -> Result<Confinement> + Sync + 'a>,
    programs: Mutex<Vec<Arc<PooledProgram>>>,
    /// The first fault of the spec. It is given again at once, since a program that hangs in one
    /// case would else be waited for in each.
    fault: OnceLock<StaffError>,
}

/// One program, for one type in place of `T`.
struct PooledProgram {
    role: ProgramRole,
    generic: ElementType,
    built: OnceLock<Result<BuiltProgram, StaffError>>,
    idle_hosts: Mutex<Vec<ProgramHost>>,
}

impl<'a> HostPool<'a> {
    /// Builds and starts nothing yet. `confinement` gives that of the task's submissions.
    pub fn new(
        tools: &'a Tools<'a>,
        confinement: impl Fn() -> Result<Confinement> + Sync + 'a,
    ) -> Self {
        Self {
            tools,
            confinement: Box::new(confinement),
            programs: Mutex::default(),
            fault: OnceLock::new(),
        }
    }

    fn pooled(&self, request: &ProgramRequest) -> Arc<PooledProgram> {
        let role = request.program.role;
        let generic = request.case.element.unwrap_or_default();
        let mut programs = lock(&self.programs);
        let is_wanted = |it: &&Arc<PooledProgram>| it.role == role && it.generic == generic;
        if let Some(program) = programs.iter().find(is_wanted) {
            return program.clone();
        }
        let program = Arc::new(PooledProgram {
            role,
            generic,
            built: OnceLock::new(),
            idle_hosts: Mutex::default(),
        });
        programs.push(program.clone());
        program
    }

    fn build(
        &self,
        request: &ProgramRequest,
        generic: ElementType,
    ) -> Result<BuiltProgram, StaffError> {
        let mut confinement = (self.confinement)()?;
        // A limit that is meant to challenge students does not bind the staff.
        let quota = &mut confinement.sandbox.quota;
        quota.memory_bytes = quota.memory_bytes.max(Quota::default().memory_bytes);
        quota.processes = quota.processes.max(Quota::default().processes);

        let build = ProgramBuild {
            program: request.program,
            generic,
            tools: self.tools,
            confinement,
        };
        build.run()
    }

    fn call(&self, request: &ProgramRequest) -> Result<ProgramReply, StaffError> {
        let pooled = self.pooled(request);
        let built = pooled
            .built
            .get_or_init(|| self.build(request, pooled.generic));
        let built = built.as_ref().map_err(Clone::clone)?;
        let idle_host = lock(&pooled.idle_hosts).pop();
        let mut host = match idle_host {
            Some(host) => host,
            None => start_host(built, request)?,
        };

        let mut limit = request.program.time_limit;
        if request.purpose == Purpose::Guess {
            limit = limit.min(GUESS_TIME_LIMIT);
        }
        let started = Instant::now();
        match host.call(request, limit) {
            Ok(results) => {
                let elapsed = started.elapsed();
                let role = request.program.role.name();
                tracing::debug!("the {role} took {elapsed:.1?} in `{}`", request.case.label);
                lock(&pooled.idle_hosts).push(host);
                Ok(ProgramReply { results, elapsed })
            }
            Err(error) => Err(failure_of(host, &error, built, request)),
        }
    }
}

impl ProgramRunner for HostPool<'_> {
    fn run(&self, request: &ProgramRequest) -> Result<ProgramReply, StaffError> {
        if let Some(fault) = self.fault.get() {
            return Err(fault.clone());
        }
        match self.call(request) {
            Err(fault @ StaffError::Spec(_)) if request.purpose == Purpose::Verdict => {
                Err(self.fault.get_or_init(|| fault).clone())
            }
            result => result,
        }
    }
}

fn start_host(built: &BuiltProgram, request: &ProgramRequest) -> Result<ProgramHost, StaffError> {
    /// Python may import large packages, however quick a call must be.
    const LEAST_TIME_TO_LOAD: Duration = Duration::from_secs(60);

    let mut host = ProgramHost::start(built)?;
    match host.wait_until_ready(request.program.time_limit.max(LEAST_TIME_TO_LOAD)) {
        Ok(()) => Ok(host),
        Err(error) => Err(failure_of(host, &error, built, request)),
    }
}

fn failure_of(
    host: ProgramHost,
    error: &io::Error,
    built: &BuiltProgram,
    request: &ProgramRequest,
) -> StaffError {
    match host
        .finish(error)
        .or_cannot("wait for a program of the staff's")
    {
        Ok(mut finished) => {
            finished.log = built.tidy_log(&finished.log);
            failure::explain(request, &finished)
        }
        Err(error) => error.into(),
    }
}

/// A thread that panicked has left each list whole.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
