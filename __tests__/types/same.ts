type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;

export declare function typeOf<Actual>(value: Actual): { is<Expected>(proof: Same<Actual, Expected>): void };
