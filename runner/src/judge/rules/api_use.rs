//! Collects what a submission was seen to use, from the emulator, the watcher, the loader and
//! OpenCL's shim.

use std::collections::{BTreeMap, BTreeSet};

use super::contribution::Contribution;
use super::libraries::{is_housekeeping, rule_of_file, rule_of_function};
use crate::emulator::FeaturesUsed;
use crate::judge::watcher::has_succeeded;
use crate::spec::{CaseRole, Rule};
use crate::worker::{ApiCall, LaunchCounts, LibraryUse, ObservedLaunch};

/// What one submission was seen to use. Each thing is named by the rule that is about it.
#[derive(Default)]
pub struct ApiUse {
    in_any_case: BTreeSet<Rule>,
    at_benchmark: BTreeSet<Rule>,
    /// What the calls of the case under way have used.
    in_this_case: BTreeSet<Rule>,
    /// What each case that was right has used, by its label.
    in_passed_cases: BTreeMap<String, BTreeSet<Rule>>,
    /// The libraries that were loaded, whether or not they were called.
    loaded: BTreeSet<Rule>,
    has_run_benchmark: bool,
    /// Whether a kernel that was emulated at the benchmark size names a variable in shared memory.
    names_shared_variable: bool,
    /// What PyTorch's own operations may have used, had they run on a GPU and not on the emulator.
    unseen: BTreeSet<Rule>,
}

impl ApiUse {
    /// Whether the calls of a case at the benchmark size have all been made.
    pub fn has_run_benchmark(&self) -> bool {
        self.has_run_benchmark
    }

    /// Whether any call has used what `rule` is about.
    pub fn is_used_anywhere(&self, rule: Rule) -> bool {
        self.in_any_case.contains(&rule)
    }

    /// Whether only a GPU can show if what `rule` is about is used.
    pub fn may_be_used_unseen(&self, rule: Rule) -> bool {
        self.unseen.contains(&rule)
    }

    /// Whether it is used at the benchmark size, or in any case while that size has not run.
    pub fn is_used_where_judged(&self, rule: Rule) -> bool {
        if self.has_run_benchmark {
            self.at_benchmark.contains(&rule)
        } else {
            self.is_used_anywhere(rule)
        }
    }

    /// What an emulated sample at the benchmark size has shown by itself of the thing that `rule`
    /// is about. A value that the sample left unknown comes from work on the device.
    pub fn contribution_in_sample(
        &self,
        rule: Rule,
        has_unknown_values: bool,
    ) -> Option<Contribution> {
        if rule == Rule::SharedMemory {
            let is_only_asked_for =
                self.at_benchmark.contains(&rule) && !self.names_shared_variable;
            return is_only_asked_for.then_some(Contribution::Idle);
        }
        let mut others = self.at_benchmark.iter().filter(|&&other| other != rule);
        let works_alone = others.all(|other| matches!(other, Rule::SharedMemory | Rule::Openmp));
        (has_unknown_values && works_alone).then_some(Contribution::Needed)
    }

    /// Whether the case with this label was right, and used what `rule` is about.
    pub fn has_passed_using(&self, case: &str, rule: Rule) -> bool {
        let used = self.in_passed_cases.get(case);
        used.is_some_and(|used| used.contains(&rule))
    }

    /// Notes that the calls from now on are those of another case.
    pub fn begin_case(&mut self) {
        self.in_this_case.clear();
    }

    /// Notes that the case under way, which has this label, was right.
    pub fn pass_case(&mut self, case: &str) {
        self.in_passed_cases
            .insert(case.to_owned(), self.in_this_case.clone());
    }

    /// Whether a worker has loaded the library that `rule` is about.
    pub fn is_loaded(&self, rule: Rule) -> bool {
        self.loaded.contains(&rule)
    }

    /// Takes in what the emulator counted in one call.
    pub fn add_emulated(&mut self, role: CaseRole, used: FeaturesUsed) {
        if used.kernel {
            self.add(role, Rule::KernelLaunch);
        }
        if used.shared_memory {
            self.add(role, Rule::SharedMemory);
        }
        self.names_shared_variable |= used.shared_variable && role == CaseRole::Benchmark;
        if used.blas {
            self.add(role, Rule::Cublas);
        }
        if used.fft {
            self.add(role, Rule::Cufft);
        }
        if used.random {
            self.add(role, Rule::Curand);
        }
        if used.unseen_kernel {
            self.unseen.insert(Rule::SharedMemory);
        }
        if used.unseen_library {
            self.unseen.extend([
                Rule::KernelLaunch,
                Rule::SharedMemory,
                Rule::Cublas,
                Rule::Cusolver,
                Rule::Cusparse,
            ]);
        }
    }

    /// Takes in what the watcher saw in one call. A call that it reports as a success launched a
    /// kernel or a graph.
    pub fn add_watched(&mut self, role: CaseRole, api_calls: &[ApiCall]) {
        let launches = || api_calls.iter().filter(|call| has_succeeded(call));
        let shows_no_kernel = launches().all(|call| call.launch.is_none());
        for call in launches() {
            let callers = call.callers.iter();
            let libraries: Vec<Rule> = callers.filter_map(|file| rule_of_file(file)).collect();
            // What a library launches counts as its use, and not as the submission's own kernel.
            if !libraries.is_empty() {
                for library in libraries {
                    self.add(role, library);
                }
                continue;
            }

            self.add(role, Rule::KernelLaunch);
            let has_shared_memory = match &call.launch {
                Some(launch) => may_have_shared_memory(launch),
                // A graph that was not captured from launches does not show its kernels.
                None => shows_no_kernel,
            };
            if has_shared_memory {
                self.add(role, Rule::SharedMemory);
            }
        }
    }

    /// Takes in what OpenCL's shim counted in one call. Only a launch that succeeded counts.
    pub fn add_opencl(&mut self, role: CaseRole, launches: LaunchCounts) {
        if launches.all > 0 {
            self.add(role, Rule::Opencl);
            self.add(role, Rule::KernelLaunch);
        }
        if launches.with_local_memory > 0 {
            self.add(role, Rule::SharedMemory);
        }
    }

    /// Takes in what the loader has done in a worker that has made all the calls of a case.
    pub fn finish_case(&mut self, role: CaseRole, libraries: &LibraryUse) {
        for file in &libraries.loaded {
            self.loaded.extend(rule_of_file(file));
        }
        for function in &libraries.called {
            if let Some(rule) = rule_of_function(function)
                && !is_housekeeping(function)
            {
                self.add(role, rule);
            }
        }
        if role == CaseRole::Benchmark {
            self.has_run_benchmark = true;
        }
    }

    /// Takes in what the submission was seen to use in `other` cases.
    pub fn add_other_cases(&mut self, other: Self) {
        self.in_any_case.extend(other.in_any_case);
        self.in_passed_cases.extend(other.in_passed_cases);
        self.loaded.extend(other.loaded);
        self.unseen.extend(other.unseen);
    }

    fn add(&mut self, role: CaseRole, rule: Rule) {
        self.in_any_case.insert(rule);
        self.in_this_case.insert(rule);
        if role == CaseRole::Benchmark {
            self.at_benchmark.insert(rule);
        }
    }
}

/// A kernel whose attributes are unknown gets the benefit of the doubt.
fn may_have_shared_memory(launch: &ObservedLaunch) -> bool {
    let attributes = launch.attributes;
    launch.shared_bytes > 0 || attributes.is_none_or(|kernel| kernel.static_shared_bytes > 0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::emulator::KernelAttributes;
    use crate::judge::testing::{api_call, launch};
    use crate::spec::Rule::{Cublas, KernelLaunch, Openmp, SharedMemory};

    fn with_static_shared_bytes(bytes: u64) -> ApiCall {
        let mut call = launch(0, 1, 32);
        call.launch.as_mut().unwrap().attributes = Some(KernelAttributes {
            registers: 16,
            max_threads: 1024,
            static_shared_bytes: bytes,
            max_dynamic_shared_bytes: 0,
            local_bytes: 0,
        });
        call
    }

    #[test]
    fn a_launch_counts_for_whoever_made_it() {
        let graph = || api_call("cudaGraphLaunch", 0);
        let by_cublas = ApiCall {
            callers: vec!["libcublasLt.so.12".to_owned()],
            ..launch(0, 1, 32)
        };
        for (calls, used) in [
            (vec![launch(9, 1, 2048)], vec![]),
            (vec![with_static_shared_bytes(0)], vec![KernelLaunch]),
            (
                vec![with_static_shared_bytes(4)],
                vec![KernelLaunch, SharedMemory],
            ),
            (vec![launch(0, 1, 32)], vec![KernelLaunch, SharedMemory]),
            (vec![graph()], vec![KernelLaunch, SharedMemory]),
            (
                vec![with_static_shared_bytes(0), graph()],
                vec![KernelLaunch],
            ),
            (vec![by_cublas], vec![Cublas]),
        ] {
            let mut api_use = ApiUse::default();
            api_use.add_watched(CaseRole::Required, &calls);
            assert_eq!(Vec::from_iter(api_use.in_any_case), used, "{calls:?}");
        }
    }

    #[test]
    fn a_library_is_used_only_by_a_function_that_computes() {
        for (function, used) in [
            ("cublasCreate_v2", vec![]),
            ("cublasSgemm_v2", vec![Cublas]),
            ("GOMP_parallel", vec![Openmp]),
            ("GOMP_parallel_loop_dynamic", vec![Openmp]),
            ("GOMP_barrier", vec![]),
            ("GOMP_loop_dynamic_start", vec![]),
            ("clEnqueueReadBuffer", vec![]),
            ("memcpy", vec![]),
        ] {
            let libraries = LibraryUse {
                loaded: Vec::new(),
                called: vec![function.to_owned()],
            };
            let mut api_use = ApiUse::default();
            api_use.finish_case(CaseRole::Required, &libraries);
            assert_eq!(Vec::from_iter(api_use.in_any_case), used, "{function}");
        }
    }
}
