const CENTS = new Map(Object.entries({ pen: 150, ink: 900, pad: 325 }));

export default {
  price_line({ sku, quantity, discount }, ctx) {
    if (!CENTS.has(sku)) return ctx.fail(`There is no price for ${sku}.`);
    return { cents: Math.round((CENTS.get(sku) * quantity * (100 - discount)) / 100) };
  },
};
