import llvmlite.binding as llvm

import hfpn_studio as hs
from hfpn_studio.compiler import kernels


def test_a_kernel_keeps_its_code_and_not_the_module_that_it_came_from(monkeypatch):
    modules, parse = [], llvm.parse_assembly

    def parsed(text, *context):
        module = parse(text, *context)
        modules.extend([module] * ("define" in text and bool(context)))
        return module

    monkeypatch.setattr(kernels.llvm, "parse_assembly", parsed)
    net = hs.Net(step=1.0)
    net.add_entity("x", 1.0)
    net.add_process("grow", rate="x * x * x * x * x + x * x * x + x * x", outputs={"x": 1})
    assert hs.simulate(net, until=1, warn=False)["x"][-1] == 4
    assert modules and all(module.closed for module in modules)
