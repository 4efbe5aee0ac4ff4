"""AutoAugment (Cubuk et al., 2018): pairs of steps that a search found for a data set."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from headrace import fn
from headrace._enums import DALIInterpType
from headrace._errors import ArgumentError
from headrace._graph.nodes import DataNode
from headrace.auto_aug import _policies, _suites
from headrace.auto_aug import augmentations as _steps
from headrace.auto_aug._choices import Choice, apply_choice
from headrace.auto_aug.core import Policy, _Augmentation
from headrace.auto_aug.core._bins import entry

__all__ = [
    "apply_auto_augment",
    "auto_augment",
    "auto_augment_image_net",
    "get_image_net_policy",
    "get_reduced_cifar10_policy",
    "get_reduced_image_net_policy",
    "get_svhn_policy",
]


def auto_augment(
    data: DataNode,
    policy_name: str = "image_net",
    shape: _suites.Shape = None,
    fill_value: int | None = 128,
    interp_type: DALIInterpType | None = None,
    max_translate_abs: _suites.Reach = None,
    max_translate_rel: _suites.Reach = None,
    seed: int | None = None,
) -> DataNode:
    """Apply a published policy to uint8 images (HWC) or videos (FHWC).

    `policy_name` is "image_net", "reduced_image_net", "svhn" or "reduced_cifar10". The other
    arguments are those of `rand_augment`, but the largest translation is by default 250 pixels, or
    with `shape` the whole image. "reduced_image_net" has no translations.
    """
    makers = {
        "image_net": get_image_net_policy,
        "reduced_cifar10": get_reduced_cifar10_policy,
        "svhn": get_svhn_policy,
    }
    if policy_name == "reduced_image_net":
        if any(value is not None for value in (shape, max_translate_abs, max_translate_rel)):
            raise ArgumentError(
                'The policy "reduced_image_net" has no translations, so it takes no `shape`, '
                "`max_translate_abs` or `max_translate_rel`."
            )
        policy = get_reduced_image_net_policy()
    elif isinstance(policy_name, str) and policy_name in makers:
        policy = makers[policy_name](shape is not None, max_translate_abs, max_translate_rel)
    else:
        raise ArgumentError(
            f"`policy_name` must be {', '.join(makers)} or reduced_image_net, not "
            f"{policy_name!r:.80}. For a Policy of your own, call apply_auto_augment."
        )
    suite = policy.augmentations.values()
    options = _suites.options(suite, shape=shape, fill_value=fill_value, interp_type=interp_type)
    return apply_auto_augment(policy, data, seed, **options)


def auto_augment_image_net(
    data: DataNode,
    shape: _suites.Shape = None,
    fill_value: int | None = 128,
    interp_type: DALIInterpType | None = None,
    max_translate_abs: _suites.Reach = None,
    max_translate_rel: _suites.Reach = None,
    seed: int | None = None,
) -> DataNode:
    """`auto_augment` with the policy "image_net"."""
    reach = max_translate_abs, max_translate_rel
    return auto_augment(data, "image_net", shape, fill_value, interp_type, *reach, seed)


def apply_auto_augment(
    policy: Policy, data: DataNode, seed: int | None = None, **kwargs: Any
) -> DataNode:
    """Apply any `policy`. Each of its augmentations gets those of `kwargs` that it names."""
    if not policy.sub_policies:
        raise ArgumentError(f"The policy {policy.name!r} is empty. Give it a sub-policy.")
    _suites.check_options(policy.augmentations.values(), kwargs)
    seeds = _suites.seeds(seed)
    drawn = _suites.draw_below(len(policy.sub_policies), next(seeds))
    nothing = _steps.identity, 0.0, None
    for stage in range(max(map(len, policy.sub_policies))):
        steps = [one[stage] if stage < len(one) else nothing for one in policy.sub_policies]
        # A sub-policy has three choices: to skip its step, or to apply it with either sign.
        choices = [
            Choice(one, level or 0, sign)
            for step, _, level in steps
            for one, sign in [(_steps.identity, 0), (step, 0), (step, 1)]
        ]
        chance = entry([float(step[1]) for step in steps], drawn)
        unit = fn.random.uniform(range=(0, 1), seed=next(seeds))
        chosen = 3 * drawn + (unit < chance) + (unit < 0.5 * chance)
        data = apply_choice(choices, chosen, data, policy.num_magnitude_bins, kwargs)
    return data


def _policy(name: str, table: str, shifts: Sequence[_Augmentation] = ()) -> Policy:
    plain = _steps.shear_x, _steps.shear_y, _steps.rotate, _steps.solarize_add
    fixed = _steps.invert, _steps.equalize, _steps.auto_contrast
    known = {one.name: one for one in (*shifts, *plain, *_suites.unsigned(), *fixed)}

    def step(label: str, chance: str, level: str = "") -> tuple[_Augmentation, float, int | None]:
        return known[label], float(chance), int(level) if level else None

    rows = [line.split(",") for line in table.strip().splitlines()]
    return Policy(name, 11, [[step(*text.split()) for text in row] for row in rows])


def _shifts(use_shape: bool, *reach: _suites.Reach) -> list[_Augmentation]:
    return _suites.translations(use_shape, reach[0], reach[1], 250, 1.0)


def get_image_net_policy(
    use_shape: bool = False,
    max_translate_abs: _suites.Reach = None,
    max_translate_rel: _suites.Reach = None,
) -> Policy:
    """The policy for ImageNet. With `use_shape`, it needs a `shape`."""
    shifts = _shifts(use_shape, max_translate_abs, max_translate_rel)
    return _policy("ImageNetPolicy", _policies.IMAGE_NET, shifts)


def get_reduced_cifar10_policy(
    use_shape: bool = False,
    max_translate_abs: _suites.Reach = None,
    max_translate_rel: _suites.Reach = None,
) -> Policy:
    """The policy found on a part of CIFAR-10. With `use_shape`, it needs a `shape`."""
    shifts = _shifts(use_shape, max_translate_abs, max_translate_rel)
    return _policy("ReducedCifar10Policy", _policies.REDUCED_CIFAR10, shifts)


def get_svhn_policy(
    use_shape: bool = False,
    max_translate_abs: _suites.Reach = None,
    max_translate_rel: _suites.Reach = None,
) -> Policy:
    """The policy for SVHN. With `use_shape`, it needs a `shape`."""
    shifts = _shifts(use_shape, max_translate_abs, max_translate_rel)
    return _policy("SvhnPolicy", _policies.SVHN, shifts)


def get_reduced_image_net_policy() -> Policy:
    """The policy found on a part of ImageNet."""
    return _policy("ReducedImageNetPolicy", _policies.REDUCED_IMAGE_NET)
