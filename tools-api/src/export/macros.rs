//! The macro that gives tools their C symbols.

/// Makes a `cdylib` crate into a tool that Granum and Kokkos can both load.
///
/// Put it around the implementation of [`Tool`](crate::Tool), for a type that has a `Default`:
///
/// ```standalone_crate
/// use granum_tools_api::{Kernel, Span, Tool, export_tool};
///
/// #[derive(Default)]
/// struct Echo;
///
/// export_tool! {
///     impl Tool for Echo {
///         fn end_kernel(&self, kernel: &Kernel, _id: u64, span: Span) {
///             eprintln!("{:?} took {} ns", kernel.label, span.nanos());
///         }
///     }
/// }
/// # fn main() {}
/// ```
///
/// The library exports the callbacks for the hooks that are written there, both halves of each
/// pair, and those that start it, describe the runtime and finish it. A region hook brings the
/// kernel callbacks too, since a region inside a kernel must not fence. It exports no others,
/// because Kokkos picks tiles by what a tool exports. So a kernel's path has regions in it only for
/// a tool with a region hook. Shares and device times do not cross the boundary, and nor does a
/// panic.
///
/// For tools that are implemented elsewhere or chosen at run time, give a function that makes them
/// and name the hooks:
///
/// ```standalone_crate
/// use granum_tools_api::{Runtime, Tool, export_tool};
///
/// fn tools(_runtime: Runtime) -> Vec<Box<dyn Tool>> {
///     Vec::new()
/// }
///
/// export_tool!(tools, [end_kernel, end_region]);
/// # fn main() {}
/// ```
#[macro_export]
macro_rules! export_tool {
    (
        $(#[$attribute:meta])*
        impl $($tool_trait:ident)::+ for $tool:ty {
            $($(#[$hook_attribute:meta])* fn $hook:ident $arguments:tt $(-> $result:ty)? $body:block)*
        }
    ) => {
        $(#[$attribute])*
        impl $($tool_trait)::+ for $tool {
            $($(#[$hook_attribute])* fn $hook $arguments $(-> $result)? $body)*
        }
        $crate::export_tool!(
            |_| ::std::vec![::std::boxed::Box::new(<$tool as ::std::default::Default>::default())],
            [$($hook),*]
        );
    };
    ($tools:expr, [$($hook:ident),* $(,)?]) => {
        const _: () = {
            // Refuses a name that is not a hook's.
            $(let _ = <dyn $crate::Tool>::$hook;)*

            #[unsafe(no_mangle)]
            extern "C" fn kokkosp_init_library(_: i32, _: u64, _: u32, _: *mut usize) {
                $crate::export::contain(|| $crate::export::init($tools));
            }

            // Runs after every exit handler, for a program that never finalised Kokkos.
            #[cfg(target_os = "linux")]
            #[unsafe(link_section = ".fini_array")]
            #[used]
            static AT_UNLOAD: extern "C" fn() = $crate::export::at_unload;

            $crate::__export_callbacks! {
                granum_v1_attach => attach(runtime: u32);
                kokkosp_request_tool_settings => request_settings(
                    count: u32, settings: *mut $crate::abi::ToolSettings
                );
                kokkosp_provide_tool_programming_interface => provide_actions(
                    count: u32, actions: $crate::abi::Actions
                );
                kokkosp_declare_metadata => metadata(
                    key: $crate::export::Text, value: $crate::export::Text
                );
                kokkosp_finalize_library => finalize();
            }
            $crate::__export_groups!(
                [arguments help kernels regions fences copies allocations frees sections marks
                 tuning]
                [$($hook)*]
            );
        };
    };
}

/// Exports each group of callbacks once, if any of the hooks needs it.
#[doc(hidden)]
#[macro_export]
macro_rules! __export_groups {
    ([$($group:ident)*] $hooks:tt) => { $($crate::__export_groups!($group $hooks);)* };

    (arguments [arguments $($_:ident)*]) => {
        $crate::__export_callbacks! {
            kokkosp_parse_args => parse_arguments(count: i32, words: *const $crate::export::Text);
        }
    };
    (help [help $($_:ident)*]) => {
        $crate::__export_callbacks! { kokkosp_print_help => help(program: $crate::export::Text); }
    };
    (kernels [begin_kernel $($_:ident)*]) => { $crate::__export_groups!(kernels [end_kernel]); };
    (kernels [choose $($_:ident)*]) => { $crate::__export_groups!(kernels [end_kernel]); };
    (kernels [choose_values $($_:ident)*]) => { $crate::__export_groups!(kernels [end_kernel]); };
    (kernels [begin_region $($_:ident)*]) => { $crate::__export_groups!(kernels [end_kernel]); };
    (kernels [end_region $($_:ident)*]) => { $crate::__export_groups!(kernels [end_kernel]); };
    (kernels [end_kernel $($_:ident)*]) => {
        $crate::__export_callbacks! {
            granum_v1_describe_kernel => describe_kernel(kernel: *const $crate::abi::KernelV1);
            kokkosp_begin_parallel_for => begin_for(
                label: $crate::export::Text, device: u32, id: *mut u64
            );
            kokkosp_begin_parallel_reduce => begin_reduce(
                label: $crate::export::Text, device: u32, id: *mut u64
            );
            kokkosp_begin_parallel_scan => begin_scan(
                label: $crate::export::Text, device: u32, id: *mut u64
            );
            kokkosp_end_parallel_for => end(id: u64);
            kokkosp_end_parallel_reduce => end(id: u64);
            kokkosp_end_parallel_scan => end(id: u64);
        }
    };
    (regions [begin_region $($_:ident)*]) => { $crate::__export_groups!(regions [end_region]); };
    (regions [end_region $($_:ident)*]) => {
        $crate::__export_callbacks! {
            kokkosp_push_profile_region => push_region(label: $crate::export::Text);
            kokkosp_pop_profile_region => pop_region();
        }
    };
    (fences [begin_fence $($_:ident)*]) => { $crate::__export_groups!(fences [end_fence]); };
    (fences [end_fence $($_:ident)*]) => {
        $crate::__export_callbacks! {
            kokkosp_begin_fence => begin_fence(
                reason: $crate::export::Text, device: u32, id: *mut u64
            );
            kokkosp_end_fence => end(id: u64);
        }
    };
    (copies [begin_copy $($_:ident)*]) => { $crate::__export_groups!(copies [end_copy]); };
    (copies [end_copy $($_:ident)*]) => {
        $crate::__export_callbacks! {
            kokkosp_begin_deep_copy => begin_copy(
                to_space: $crate::abi::ShortText, to_label: $crate::export::Text, to: usize,
                from_space: $crate::abi::ShortText, from_label: $crate::export::Text, from: usize,
                bytes: u64
            );
            kokkosp_end_deep_copy => end_copy();
        }
    };
    (allocations [allocate $($_:ident)*]) => {
        $crate::__export_callbacks! {
            kokkosp_allocate_data => allocate(
                space: $crate::abi::ShortText, label: $crate::export::Text, at: usize, bytes: u64
            );
        }
    };
    (frees [deallocate $($_:ident)*]) => {
        $crate::__export_callbacks! {
            kokkosp_deallocate_data => deallocate(
                space: $crate::abi::ShortText, label: $crate::export::Text, at: usize, bytes: u64
            );
        }
    };
    (sections [create_section $($_:ident)*]) => { $crate::__export_groups!(sections [stop_section]); };
    (sections [start_section $($_:ident)*]) => { $crate::__export_groups!(sections [stop_section]); };
    (sections [destroy_section $($_:ident)*]) => { $crate::__export_groups!(sections [stop_section]); };
    (sections [stop_section $($_:ident)*]) => {
        $crate::__export_callbacks! {
            kokkosp_create_profile_section => create_section(
                label: $crate::export::Text, id: *mut u32
            );
            kokkosp_start_profile_section => start_section(id: u32);
            kokkosp_stop_profile_section => stop_section(id: u32);
            kokkosp_destroy_profile_section => destroy_section(id: u32);
        }
    };
    (marks [mark $($_:ident)*]) => {
        $crate::__export_callbacks! { kokkosp_profile_event => mark(label: $crate::export::Text); }
    };
    (tuning [choose_values $($_:ident)*]) => { $crate::__export_groups!(tuning [choose]); };
    (tuning [choose $($_:ident)*]) => {
        $crate::__export_callbacks! {
            kokkosp_declare_input_type => declare_variable(
                name: $crate::export::Text, id: usize, info: *mut $crate::abi::tuning::VariableInfo
            );
            kokkosp_declare_output_type => declare_variable(
                name: $crate::export::Text, id: usize, info: *mut $crate::abi::tuning::VariableInfo
            );
            kokkosp_begin_context => begin_context(id: usize);
            kokkosp_declare_optimization_goal => declare_goal(
                id: usize, goal: $crate::abi::tuning::Goal
            );
            kokkosp_request_values => request_values(
                id: usize,
                input_count: usize, inputs: *const $crate::abi::tuning::VariableValue,
                output_count: usize, outputs: *mut $crate::abi::tuning::VariableValue
            );
            kokkosp_end_context => end_context(id: usize, figure: $crate::abi::tuning::VariableValue);
        }
    };

    ($group:ident [$_:ident $($hooks:ident)*]) => { $crate::__export_groups!($group [$($hooks)*]); };
    ($group:ident []) => {};
}

/// Defines each C symbol as a call of a function in [`export`](crate::export).
#[doc(hidden)]
#[macro_export]
macro_rules! __export_callbacks {
    ($($symbol:ident => $function:ident($($argument:ident: $type:ty),*);)*) => {$(
        #[unsafe(no_mangle)]
        #[allow(unused_unsafe)]
        unsafe extern "C" fn $symbol($($argument: $type),*) {
            // SAFETY: the runtime passes what the protocol says, which is all that these need.
            $crate::export::contain(|| unsafe { $crate::export::$function($($argument),*) });
        }
    )*};
}
