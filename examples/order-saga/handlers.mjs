// Samples: they call no warehouse or bank. Real ones would send `ctx.idempotencyKey` along, so that a repeat is harmless.
export default {
  reserve_stock: ({ order }) => ({ reservation: `stock/${order}` }),
  release_stock: ({ reservation }) => ({ released: reservation }),
  book_payment: ({ order, cents }) => ({ receipt: `receipt/${order}`, cents }),
  refund: ({ receipt }) => ({ refunded: receipt }),
  ship: ({ reservation }) => ({ tracking: reservation.replace('stock', 'parcel') }),
};
