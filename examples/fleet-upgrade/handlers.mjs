// Samples: they reach no device. One whose id holds "sick" fails its health check.
export default {
  install: {
    required: ['device', 'version'],
    run: ({ device, version }) => ({ device, version, previous: '2.3.1' }),
  },
  check_health: ({ device }, ctx) => (device.includes('sick') ? ctx.fail(`${device} does not answer`) : { device }),
};
