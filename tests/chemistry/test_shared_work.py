from types import SimpleNamespace

from qcassay.engines.pyscf import shared_work


def test_each_method_is_charged_once_for_all_that_it_uses(monkeypatch):
    now = SimpleNamespace(seconds=0)
    monkeypatch.setattr(shared_work, "time", SimpleNamespace(process_time=lambda: now.seconds))
    shared = shared_work.SharedWork()

    def spend(seconds):
        now.seconds += seconds

    def integrals():
        shared.once(("integrals",), lambda: spend(100))

    def tensor():
        shared.once(("tensor",), lambda: (integrals(), spend(10)))

    charged = []
    for uses, own in (([tensor], 1), ([integrals], 2), ([tensor, integrals, tensor], 3), ([], 4)):
        with shared.account() as account:
            for use in uses:
                use()
            spend(own)
        charged.append(account.seconds_alone)
    assert (charged, now.seconds) == ([111, 102, 113, 4], 120)
