// A shared token names nobody, so the operator may give a name. Ops marks it as unproven.

const storageKey = "layby-name";

export const getClaimedName = (): string | undefined => localStorage.getItem(storageKey) || undefined;

export const setClaimedName = (name: string): void => localStorage.setItem(storageKey, name.trim());
