//! Builds each of a task's programs when it is first needed, and keeps its hosts.

use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use super::failure;
use super::host::ProgramHost;
use crate::answer::{ProgramReply, ProgramRequest, ProgramRunner, Purpose, StaffError};
use crate::array::ElementType;
use crate::build::{BuiltProgram, Confinement, ProgramBuild, Tools};
use crate::error::Result;
use crate::machine::usage::Quota;
use crate::spec::{Case, ProgramRole, StaffProgram};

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
    built: OnceLock<Result<Arc<BuiltProgram>, StaffError>>,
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

    fn pooled(&self, program: &StaffProgram, case: &Case) -> Arc<PooledProgram> {
        let role = program.role;
        let generic = case.element.unwrap_or_default();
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
        program: &StaffProgram,
        generic: ElementType,
    ) -> Result<BuiltProgram, StaffError> {
        let mut confinement = (self.confinement)()?;
        // A limit that is meant to challenge students does not bind the staff.
        let quota = &mut confinement.sandbox.quota;
        quota.memory_bytes = quota.memory_bytes.max(Quota::default().memory_bytes);
        quota.processes = quota.processes.max(Quota::default().processes);

        let build = ProgramBuild {
            program,
            generic,
            tools: self.tools,
            confinement,
        };
        build.run()
    }

    /// Builds `program` and starts its first host, unless that has been tried.
    fn load(
        &self,
        pooled: &PooledProgram,
        program: &StaffProgram,
    ) -> Result<Arc<BuiltProgram>, StaffError> {
        let loaded = pooled.built.get_or_init(|| {
            let built = Arc::new(self.build(program, pooled.generic)?);
            let host = start_host(&built, program)?;
            lock(&pooled.idle_hosts).push(host);
            Ok(built)
        });
        loaded.clone()
    }

    fn call(&self, request: &ProgramRequest) -> Result<ProgramReply, StaffError> {
        let ProgramRequest { program, case, .. } = *request;
        let pooled = self.pooled(program, case);
        let built = self.load(&pooled, program)?;
        let idle_host = lock(&pooled.idle_hosts).pop();
        let mut host = match idle_host {
            Some(host) => host,
            None => start_host(&built, program)?,
        };

        let mut limit = program.time_limit;
        if request.purpose == Purpose::Guess {
            limit = limit.min(GUESS_TIME_LIMIT);
        }
        let reply = match host.call(request, limit) {
            Ok(reply) => reply,
            Err(error) => return Err(failure::explain(program, Some(case), &host.finish(&error)?)),
        };
        let role = program.role.name();
        tracing::debug!("the {role} took {:.1?} in `{}`", reply.elapsed, case.label);
        lock(&pooled.idle_hosts).push(host);
        Ok(reply)
    }
}

impl ProgramRunner for HostPool<'_> {
    fn prepare(&self, program: &StaffProgram, case: &Case) -> Result<(), StaffError> {
        self.load(&self.pooled(program, case), program).map(drop)
    }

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

fn start_host(
    built: &Arc<BuiltProgram>,
    program: &StaffProgram,
) -> Result<ProgramHost, StaffError> {
    /// Python may import large packages, however quick a call must be.
    const LEAST_TIME_TO_LOAD: Duration = Duration::from_secs(60);

    let mut host = ProgramHost::start(built.clone())?;
    match host.wait_until_ready(program.time_limit.max(LEAST_TIME_TO_LOAD)) {
        Ok(()) => Ok(host),
        Err(error) => Err(failure::explain(program, None, &host.finish(&error)?)),
    }
}

/// A thread that panicked has left each list whole.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
