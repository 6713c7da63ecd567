"""Machine code for programs."""

from collections.abc import Mapping
from functools import cache
from weakref import finalize

import llvmlite.binding as llvm
from numba.core import config
from numba.core.codegen import get_host_cpu_features
from numba.core.compiler_lock import global_compiler_lock

from hfpn_studio.compiler.emitter import emit
from hfpn_studio.compiler.program import Program, Rows


class Kernels:
    """Compiled programs. Their `addresses` hold while this object lives; a workspace needs `rows` rows."""

    compiled = 0  # how many sets this process has compiled

    def __init__(self, programs: Mapping[str, Program], rows: Rows, lanes: int, apart: bool = False) -> None:
        """If no lane's result depends on another's they may run `apart`, as many at once as fit in a register."""
        text = emit(programs, rows, lanes, min(lanes, register_width()) * apart, register_width())
        self.rows = len(rows)
        with global_compiler_lock:
            # This processor, or the one that NUMBA_CPU_NAME and NUMBA_CPU_FEATURES describe.
            processor = config.CPU_NAME or llvm.get_host_cpu_name(), _features()
            # An engine keeps its module and its machine, which weigh far more than the code. So both are left unused.
            code = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _target_machine(*processor))
            code.add_object_file(_object_file(text, _compiling_machine(*processor)))
            code.finalize_object()
            self.addresses = {name: code.get_function_address(name) for name in programs}
            finalize(self, code.close).atexit = False
            Kernels.compiled += 1

    def __reduce__(self) -> str:
        raise TypeError("machine code stays in its process, so what holds it must pickle as its recipe")


def _object_file(text: str, machine: llvm.TargetMachine) -> llvm.ObjectFileRef:
    with llvm.create_context() as context, llvm.parse_assembly(text, context) as module:
        module.triple, module.data_layout = machine.triple, str(machine.target_data)
        # The emitter has already shared and hoisted terms, so these two passes are all that pay.
        passes = llvm.create_new_module_pass_manager()
        passes.add_always_inliner_pass()
        passes.add_sroa_pass()
        passes.run(module, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(1)))
        return llvm.ObjectFileRef.from_data(machine.emit_object(module))


def _features() -> str:
    return get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES


def register_width() -> int:
    """In doubles. A narrower processor does as well with four."""
    return 8 if "+avx512f" in _features() else 4


def _target_machine(cpu: str, features: str) -> llvm.TargetMachine:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(cpu, features, opt=2, codemodel="jitdefault", jit=True)


_compiling_machine = cache(_target_machine)
