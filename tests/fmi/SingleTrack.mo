package SingleTrack "A planar car that knows nothing of any track"
  partial model Base
    parameter Real m(unit = "kg") = 1100;
    parameter Real Ix(unit = "kg.m2") = 300;
    parameter Real Iy(unit = "kg.m2") = 1100;
    parameter Real Iz(unit = "kg.m2") = 1300;
    parameter Real h(unit = "m") = 0.35 "Height of the centre of gravity";
    parameter Real a(unit = "m") = 1.5 "From there to the front axle";
    parameter Real b(unit = "m") = 1.3 "From there to the rear axle";
    parameter Real mu = 1.3;
    parameter Real stiffness = 12 "Side force per unit of grip and radian of slip";
    parameter Real drag = 0.7 "Per square of speed";
    parameter Real lift = 2.0 "Downforce per square of speed";
    parameter Real frontShare = 0.45 "Of the longitudinal force";
    parameter Real maxPower(unit = "W") = 250000;
    final parameter Real wheelbase(unit = "m") = a + b;

    input Real steer(unit = "rad", min = -0.4, max = 0.4);
    input Real force(unit = "N", min = -25000, max = 9000);
    input Real Fx(unit = "N"), Fy(unit = "N"), Fz(unit = "N") "External, at the centre of gravity";
    input Real My(unit = "N.m"), Mz(unit = "N.m");

    output Real gripFront "Square of the share of the grip in use";
    output Real gripRear;
    output Real powerShare;

    Real x(unit = "m", start = 0, fixed = true);
    Real y(unit = "m", start = 0, fixed = true);
    Real psi(unit = "rad", start = 0, fixed = true);
    Real vx(unit = "m/s", start = 20, fixed = true);
    Real vy(unit = "m/s", start = 0, fixed = true);
    Real r(unit = "rad/s", start = 0, fixed = true);
    Real downforce, load, loadFront, loadRear, sideFront, sideRear;
  equation
    load = m*9.81 + downforce - Fz;
    loadFront = (b*load - h*force + My)/wheelbase;
    loadRear = load - loadFront;
    sideFront = tanh(stiffness*(steer - atan((vy + a*r)/vx)));
    sideRear = tanh(-stiffness*atan((vy - b*r)/vx));
    gripFront = sideFront^2 + (frontShare*force/(mu*loadFront))^2;
    gripRear = sideRear^2 + ((1 - frontShare)*force/(mu*loadRear))^2;
    powerShare = force*vx/maxPower;

    der(vx) = r*vy + (force - mu*loadFront*sideFront*sin(steer) - drag*vx^2 + Fx)/m;
    der(vy) = -r*vx + (mu*loadFront*sideFront*cos(steer) + mu*loadRear*sideRear + Fy)/m;
    der(r) = (a*mu*loadFront*sideFront*cos(steer) - b*mu*loadRear*sideRear + Mz)/Iz;
    der(x) = vx*cos(psi) - vy*sin(psi);
    der(y) = vx*sin(psi) + vy*cos(psi);
    der(psi) = r;
  end Base;

  model Smooth
    extends Base;
  equation
    downforce = lift*vx^2;
  end Smooth;

  model Stalling "Above a speed the wing flexes, and downforce grows only linearly"
    extends Base;
    parameter Real stall(unit = "m/s") = 22;
  equation
    downforce = if vx > stall then lift*stall*(2*vx - stall) else lift*vx^2;
  end Stalling;
end SingleTrack;
